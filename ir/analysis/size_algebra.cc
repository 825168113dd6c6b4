#include "ir/analysis/size_algebra.h"

#include <algorithm>
#include <cmath>

#include "ir/support/limits.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxSamples = 4096;
constexpr size_t kMaxFormulas = 4096;

// Runs at both ends show a formula's period, and the rest its course.
Dims SamplesOf(const SizeRange& range, int64_t count) {
  int64_t width = range.high - range.low + 1;
  if (width <= count) return Sequence(range.low, range.high + 1);
  int64_t spread = count >= 48 ? count / 3 : 0;
  int64_t run = (count - spread) / 2;
  Dims samples =
      Join(Sequence(range.low, range.low + run), Sequence(range.high + 1 - run, range.high + 1));
  for (int64_t i = 1; i <= spread; ++i) samples.push_back(range.low + width * i / (spread + 1));
  return samples;
}

}  // namespace

SizeAlgebra::SizeAlgebra(std::vector<SizeRange> ranges) : sizes_{std::move(ranges)} {
  auto width = [&](int64_t i) { return sizes_.ranges[i].high - sizes_.ranges[i].low + 1; };
  // The narrow ranges go first, and leave the others what they do not need.
  Dims order = Sequence(0, std::ssize(sizes_.ranges));
  std::ranges::stable_sort(order, {}, width);
  std::vector<Dims> samples(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    double room = static_cast<double>(kMaxSamples) / static_cast<double>(sample_count_);
    auto share = static_cast<int64_t>(std::pow(room, 1.0 / static_cast<double>(order.size() - i)));
    samples[order[i]] = SamplesOf(sizes_.ranges[order[i]], std::max<int64_t>(share, 2));
    is_exhaustive_ &= std::ssize(samples[order[i]]) == width(order[i]);
    sample_count_ *= samples[order[i]].size();
  }
  size_t period = 1;
  for (const Dims& own : samples) {
    Dims values(sample_count_);
    for (size_t i = 0; i < sample_count_; ++i) values[i] = own[i / period % own.size()];
    period *= own.size();
    Append({Op::kSize}, std::move(values));
  }
}

int64_t SizeAlgebra::Append(xjitc_formula formula, Dims values) {
  sizes_.formulas.push_back(formula);
  values_.push_back(std::move(values));
  return std::ssize(values_) - 1;
}

int64_t SizeAlgebra::AppendOp(Op op, int64_t a, int64_t b) { return Append({op, a, b}, {}); }

void SizeAlgebra::Assume(int64_t condition) {
  sizes_.conditions.push_back(
      {condition, "the compiler did not foresee them; use narrower ranges"});
}

int64_t SizeAlgebra::Constant(int64_t value) {
  if (value < -kMaxTerms || value > kMaxTerms) return kUnknown;
  auto [entry, is_new] = known_.try_emplace({Op::kConstant, value, 0, 0});
  if (is_new) entry->second = Append({Op::kConstant, value}, {});
  return entry->second;
}

int64_t SizeAlgebra::Apply(Op op, int64_t a, int64_t b, int64_t c) {
  if (a == kUnknown || b == kUnknown || c == kUnknown) return kUnknown;
  if (auto found = known_.find({op, a, b, c}); found != known_.end()) return found->second;
  if (op == Op::kSelect && AsConstant(a)) return AsConstant(a) != 0 ? b : c;
  xjitc_formula formula = {op, a, b, c};
  Dims values(sample_count_);
  for (size_t i = 0; i < sample_count_; ++i) {
    auto value = [&](int64_t id) { return AsConstant(id) ? *AsConstant(id) : values_[id][i]; };
    if (op == Op::kMultiply &&
        std::abs(static_cast<double>(value(a)) * static_cast<double>(value(b))) > kMaxTerms)
      return kUnknown;
    values[i] = formula.Evaluate(value);
    if (std::abs(values[i]) > kMaxTerms) return kUnknown;
  }
  if (op != Op::kSelect && AsConstant(a) && AsConstant(b)) return Constant(values[0]);
  if (values_.size() >= kMaxFormulas) return kUnknown;
  bool is_constant = std::ranges::count(values, values[0]) == std::ssize(values);
  int64_t equal =
      is_constant ? Constant(values[0]) : std::ranges::find(values_, values) - values_.begin();
  if (equal == std::ssize(values_)) {
    Append(formula, std::move(values));
  } else if (!is_exhaustive_) {
    Assume(AppendOp(Op::kEqual, Append(formula, {}), equal));
  }
  return known_[{op, a, b, c}] = equal;
}

int64_t SizeAlgebra::FloorDivide(int64_t a, int64_t b) {
  int64_t rest = Apply(Op::kRemainder, a, b);
  int64_t zero = Constant(0);
  int64_t is_rounded_up = Apply(Op::kSelect, Less(b, zero), Less(zero, rest), Less(rest, zero));
  return Subtract(Apply(Op::kDivide, a, b), is_rounded_up);
}

std::optional<int64_t> SizeAlgebra::AsConstant(int64_t formula) const {
  if (formula == kUnknown || sizes_.formulas[formula].op != Op::kConstant) return std::nullopt;
  return sizes_.formulas[formula].a;
}

Interval SizeAlgebra::Range(int64_t formula) {
  if (std::optional<int64_t> value = AsConstant(formula)) return {*value, *value};
  if (auto found = ranges_.find(formula); found != ranges_.end()) return found->second;
  auto [min, max] = std::ranges::minmax(values_[formula]);
  if (!is_exhaustive_) {
    Assume(AppendOp(Op::kLess, Append({Op::kConstant, min - 1}, {}), formula));
    Assume(AppendOp(Op::kLess, formula, Append({Op::kConstant, max + 1}, {})));
  }
  return ranges_[formula] = {min, max};
}

bool SizeAlgebra::Require(int64_t formula, std::string message) {
  if (AsConstant(formula)) return AsConstant(formula) != 0;
  const Dims holds = values_[formula];
  size_t failures = std::ranges::count(holds, 0);
  if (failures == sample_count_) return false;
  sizes_.conditions.push_back({formula, std::move(message)});
  sample_count_ -= failures;
  for (Dims& values : values_) {
    size_t kept = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (holds[i] != 0) values[kept++] = values[i];
    }
    values.resize(kept);
  }
  ranges_.clear();
  std::erase_if(known_,
                [](const auto& entry) { return std::get<0>(entry.first) != Op::kConstant; });
  return true;
}

}  // namespace xjitc
