#include "passes/loops/batch_outputs.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/rewrite/ops.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/loops/invariants.h"
#include "passes/loops/stacked_output.h"
#include "passes/loops/trip_batching.h"

namespace xjitc {
namespace {

// Of stacking one value, in cheap ops.
constexpr double kStoreCost = 4;
constexpr double kStoreCostPerElement = 0.25;

class Deferrer {
 public:
  Deferrer(Tensor loop, const TripBatching& trips)
      : loop_(loop), trips_(trips), body_(BodyOf(loop)), is_deferred_(body_.size()) {}

  std::optional<Tensor> Run() {
    for (int64_t i = 0; i < std::ssize(loop_.shape().elements); ++i) {
      std::optional<StackedOutput> output = MatchStackedOutput(body_, trips_.counter(), i);
      if (output && IsOnlyWritten(loop_, i)) outputs_[i] = *output;
    }
    if (outputs_.empty() || !Choose()) return std::nullopt;
    std::erase_if(outputs_, [&](const auto& each) { return !is_deferred_[each.second.row.index]; });
    if (outputs_.empty()) return std::nullopt;

    Tensors values = CopyInvariants(loop_, trips_.is_invariant());
    Tensors results = StackSources();
    for (InstId id : sources_ | std::views::reverse) {
      values[id.index] = results.back();
      results.pop_back();
    }
    for (InstId id : body_.ids()) {
      if (is_deferred_[id.index]) values[id.index] = trips_.BatchOp(body_[id], values);
    }
    for (const auto& [i, output] : outputs_)
      results[i] = output.FromRows(values[output.row.index], results[i].dims());
    return MakeTuple(loop_.builder(), results);
  }

 private:
  // By `InstId::index`: the ops that must stay, or that one of those reads.
  std::vector<bool> FindNeeded() const {
    std::set<InstId> writes;
    for (const auto& [i, output] : outputs_) writes.insert(body_[body_.root].operands[i]);
    std::vector<bool> is_needed(body_.size());
    for (InstId id : body_.ids() | std::views::reverse) {
      if (!is_needed[id.index] && trips_.CanBatch(id)) continue;
      is_needed[id.index] = true;
      const std::vector<InstId>& operands = body_[id].operands;
      for (size_t i = 0; i < operands.size(); ++i) {
        bool is_row = i == 1 && writes.contains(id);
        if (!is_row) is_needed[operands[i].index] = true;
      }
    }
    return is_needed;
  }

  // Whether the deferred work may begin with it. One that shrinks its operand had better stay.
  bool CanBegin(InstId id) const {
    auto is_narrow = [&](InstId x) {
      return trips_.is_invariant()[x.index] || body_[x].shape.element_count() <= kMaxNarrowElements;
    };
    return trips_.Gain(id) > 0 &&
           (body_[id].opcode == kDot || std::ranges::all_of(body_[id].operands, is_narrow));
  }

  // Fills in `is_deferred_` and `sources_`, and says whether that pays.
  bool Choose() {
    std::vector<bool> is_needed = FindNeeded();
    auto is_deferred = [&](InstId id) -> bool { return is_deferred_[id.index]; };
    double gain = 0;
    for (InstId id : body_.ids()) {
      const std::vector<InstId>& operands = body_[id].operands;
      if (is_needed[id.index] || !(std::ranges::any_of(operands, is_deferred) || CanBegin(id)))
        continue;
      is_deferred_[id.index] = true;
      gain += trips_.Gain(id);
      for (InstId x : operands) {
        if (!is_deferred(x) && !trips_.is_invariant()[x.index]) sources_.insert(x);
      }
    }
    int64_t bytes = 0;
    for (InstId id : sources_) {
      const Shape& shape = body_[id].shape;
      gain -= kStoreCost + kStoreCostPerElement * static_cast<double>(shape.element_count());
      bytes += shape.size_bytes();
    }
    return gain > 0 && bytes <= trips_.MostBytes();
  }

  // The results of a loop that leaves `outputs_` alone, and then the sources of all its trips.
  Tensors StackSources() const {
    Tensors state = loop_.operand(0).operands();
    int64_t count = std::ssize(state);
    for (InstId id : sources_) {
      Dims dims = Join({trips_.counter().trip_count}, body_[id].shape.dims);
      state.push_back(Uninitialized(loop_.builder(), Shape::Array(body_[id].shape.type, dims)));
    }
    return Untuple(WithNewBody(loop_, state, [&](Builder& b, const Tensors& s) {
      Tensors values = CopyRegion(b, body_, Subrange(s, 0, count));
      Tensors next = Untuple(values[body_.root.index]);
      for (const auto& [i, output] : outputs_) next[i] = s[i];
      for (InstId id : sources_) {
        Tensor row = Reshape(values[id.index], Join({1}, values[id.index].dims()));
        next.push_back(DynamicUpdateSliceInDim(s[next.size()], row, 0, trips_.TripNumber(s)));
      }
      return MakeTuple(b, next);
    }));
  }

  Tensor loop_;
  const TripBatching& trips_;
  const Computation& body_;
  std::map<int64_t, StackedOutput> outputs_;  // By element of the state.
  std::vector<bool> is_deferred_;             // By `InstId::index`.
  std::set<InstId> sources_;                  // What the deferred ops read of the trip's values.
};

}  // namespace

absl::Status BatchOutputs(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, [](Tensor loop) {
    std::optional<TripBatching> trips = TripBatching::Of(loop);
    return trips ? Deferrer(loop, *trips).Run() : std::nullopt;
  });
  return absl::OkStatus();
}

}  // namespace xjitc
