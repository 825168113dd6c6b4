#include "ir/analysis/index_expr.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/support/error.h"

namespace xjitc {
namespace {

// A number that wrapped around would make a wrong address, without a word.
int64_t Plus(int64_t a, int64_t b) {
  CHECK(!__builtin_add_overflow(a, b, &a));
  return a;
}

int64_t Times(int64_t a, int64_t b) {
  CHECK(!__builtin_mul_overflow(a, b, &a));
  return a;
}

}  // namespace

IndexExpr IndexExpr::Variable(int32_t id, int64_t extent) {
  if (extent <= 1) return 0;
  return IndexExpr(Term{std::make_shared<Atom>(Atom{.variable = id, .range = {0, extent - 1}}), 1});
}

Interval IndexExpr::Range() const {
  Interval range{constant_, constant_};
  auto add = [](Interval& sum, Interval part, int64_t factor) {
    sum.min = Plus(sum.min, Times(factor, factor > 0 ? part.min : part.max));
    sum.max = Plus(sum.max, Times(factor, factor > 0 ? part.max : part.min));
  };
  for (const Term& term : terms_) add(range, term.atom->range, term.coefficient);
  // That is far too wide for a remainder, whose two terms move together. Look for one:
  // this = rest + m * (x - c * (x / c)).
  for (const Term& term : terms_) {
    const Atom& atom = *term.atom;
    if (atom.is_variable() || term.coefficient % atom.divisor != 0) continue;
    int64_t multiple = -term.coefficient / atom.divisor;
    IndexExpr rest = *this - IndexExpr(term) - atom.numerator * multiple;
    if (rest.terms_.size() + 1 >= terms_.size()) continue;
    Interval other = rest.Range();
    add(other, {0, atom.divisor - 1}, multiple);
    return {std::max(range.min, other.min), std::min(range.max, other.max)};
  }
  return range;
}

double IndexExpr::Magnitude() const {
  double sum = std::abs(static_cast<double>(constant_));
  for (const auto& [atom, coefficient] : terms_) {
    sum += std::abs(static_cast<double>(coefficient)) * static_cast<double>(atom->range.max);
  }
  return sum;
}

int64_t IndexExpr::DividedTermCount() const {
  int64_t count = 0;
  for (const Term& term : terms_) {
    count += std::ssize(term.atom->numerator.terms_) + term.atom->numerator.DividedTermCount();
  }
  return count;
}

std::optional<int64_t> IndexExpr::Stride(int32_t id) const {
  int64_t stride = 0;
  for (const Term& term : terms_) {
    if (!term.atom->is_variable() && term.atom->numerator.Stride(id) != 0) return std::nullopt;
    if (term.atom->is_variable() && term.atom->variable == id) stride = term.coefficient;
  }
  return stride;
}

void IndexExpr::ForEachVariable(absl::FunctionRef<void(int32_t)> visit) const {
  for (const Term& term : terms_) {
    if (term.atom->is_variable()) visit(term.atom->variable);
    term.atom->numerator.ForEachVariable(visit);
  }
}

IndexExpr IndexExpr::Substitute(absl::FunctionRef<IndexExpr(int32_t)> replacement) const {
  IndexExpr sum = constant_;
  for (const auto& [atom, coefficient] : terms_) {
    IndexExpr value = atom->is_variable() ? replacement(atom->variable)
                                          : atom->numerator.Substitute(replacement) / atom->divisor;
    sum = sum + std::move(value) * coefficient;
  }
  return sum;
}

std::string IndexExpr::ToString(absl::FunctionRef<std::string(int32_t)> name_of_variable) const {
  std::vector<std::string> parts;
  for (const auto& [atom, coefficient] : terms_) {
    std::string text =
        atom->is_variable()
            ? name_of_variable(atom->variable)
            : absl::StrCat("(", atom->numerator.ToString(name_of_variable), ")/", atom->divisor);
    parts.push_back(coefficient == 1 ? text : absl::StrCat(text, "*", coefficient));
  }
  if (constant_ != 0 || parts.empty()) parts.push_back(absl::StrCat(constant_));
  return absl::StrJoin(parts, " + ");
}

IndexExpr operator+(const IndexExpr& a, const IndexExpr& b) {
  IndexExpr sum = Plus(a.constant_, b.constant_);
  sum.terms_.reserve(a.terms_.size() + b.terms_.size());
  auto next = b.terms_.begin();
  for (IndexExpr::Term term : a.terms_) {
    while (next != b.terms_.end() && *next->atom < *term.atom) sum.terms_.push_back(*next++);
    if (next != b.terms_.end() && *next->atom == *term.atom) {
      term.coefficient = Plus(term.coefficient, next++->coefficient);
    }
    if (term.coefficient != 0) sum.terms_.push_back(std::move(term));
  }
  sum.terms_.insert(sum.terms_.end(), next, b.terms_.end());
  return sum;
}

IndexExpr operator*(IndexExpr a, int64_t factor) {
  if (factor == 0) return 0;
  a.constant_ = Times(a.constant_, factor);
  for (IndexExpr::Term& term : a.terms_) term.coefficient = Times(term.coefficient, factor);
  return a;
}

// {q, r} such that this = divisor * q + r, where r has no multiple of the divisor among its
// coefficients, and its least value lies in [0, divisor).
std::pair<IndexExpr, IndexExpr> IndexExpr::SplitMultiples(int64_t divisor) const {
  IndexExpr quotient;
  IndexExpr rest = constant_;
  for (const Term& term : terms_) {
    if (term.coefficient % divisor == 0) {
      quotient.terms_.push_back({term.atom, term.coefficient / divisor});
    } else {
      rest.terms_.push_back(term);
    }
  }
  quotient.constant_ = FloorDiv(rest.Range().min, divisor);
  rest.constant_ -= quotient.constant_ * divisor;
  return {std::move(quotient), std::move(rest)};
}

IndexExpr operator/(const IndexExpr& a, int64_t divisor) {
  if (divisor == 1) return a;
  if (Interval range = a.Range(); FloorDiv(range.min, divisor) == FloorDiv(range.max, divisor)) {
    return FloorDiv(range.min, divisor);
  }
  auto [quotient, rest] = a.SplitMultiples(divisor);
  Interval range = rest.Range();
  if (range.max < divisor) return quotient;
  // (g * x + y) / (g * c) => x / c, if 0 <= y < g.
  for (const IndexExpr::Term& term : rest.terms_) {
    int64_t common = std::gcd(term.coefficient, divisor);
    if (common == 1) continue;
    auto [high, low] = rest.SplitMultiples(common);
    if (low.Range().max < common) return quotient + high / (divisor / common);
  }
  // (x / b + k) / c => (x + k * b) / (b * c).
  if (const IndexExpr::Term& first = rest.terms_[0];
      rest.terms_.size() == 1 && first.coefficient == 1 && !first.atom->is_variable()) {
    const IndexExpr::Atom& inner = *first.atom;
    // A quotient of 0 or 1 stays itself. Its divisor would otherwise grow with each such step,
    // until it overflowed.
    if (inner.range.max == 1) return quotient + IndexExpr(first);
    return quotient +
           (inner.numerator + rest.constant_ * inner.divisor) / (inner.divisor * divisor);
  }
  IndexExpr::Atom atom{.divisor = divisor, .numerator = rest, .range = {0, range.max / divisor}};
  return quotient + IndexExpr({std::make_shared<IndexExpr::Atom>(std::move(atom)), 1});
}

std::strong_ordering operator<=>(const IndexExpr& a, const IndexExpr& b) {
  if (a.constant_ != b.constant_) return a.constant_ <=> b.constant_;
  if (a.terms_.size() != b.terms_.size()) return a.terms_.size() <=> b.terms_.size();
  for (size_t i = 0; i < a.terms_.size(); ++i) {
    const IndexExpr::Term& x = a.terms_[i];
    const IndexExpr::Term& y = b.terms_[i];
    if (x.coefficient != y.coefficient) return x.coefficient <=> y.coefficient;
    if (x.atom == y.atom) continue;
    if (std::strong_ordering order = *x.atom <=> *y.atom; std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

IndexExpr Linearize(const Index& index, const Dims& dims) {
  IndexExpr offset;
  for (size_t i = 0; i < dims.size(); ++i) offset = std::move(offset) * dims[i] + index[i];
  return offset;
}

Index Delinearize(IndexExpr offset, const Dims& dims) {
  Index index(dims.size());
  for (size_t i = dims.size(); i > 1; --i) {
    IndexExpr quotient = offset / dims[i - 1];
    index[i - 1] = offset - quotient * dims[i - 1];
    offset = std::move(quotient);
  }
  if (!dims.empty()) index[0] = std::move(offset);
  return index;
}

}  // namespace xjitc
