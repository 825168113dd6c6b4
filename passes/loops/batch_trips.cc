#include "passes/loops/batch_trips.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/loops/invariants.h"
#include "passes/loops/split_products.h"
#include "passes/loops/stacked_output.h"
#include "passes/loops/trip_batching.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

// In cheap ops saved per trip. Storing a value and reading it back costs a few.
constexpr double kMinGain = 12;

class Batcher {
 public:
  Batcher(Tensor loop, const TripBatching& trips)
      : loop_(loop), trips_(trips), body_(BodyOf(loop)), is_batched_(body_.size()) {}

  std::optional<Tensor> Run() {
    std::vector<bool> stored = Classify();
    // The rewriter offers the new loop in turn.
    if (auto split = SplitOffInputs(loop_, trips_.is_invariant(), is_batched_, trips_.MostBytes()))
      return split;
    if (FindFrontier(body_, is_batched_, stored).empty()) return std::nullopt;
    // A copy of a sum that stayed in the loop would add in another order, and so give one value two
    // roundings.
    for (InstId id : body_.ids()) {
      if (is_batched_[id.index] && IsReduction(body_[id].opcode)) stored[id.index] = true;
    }
    std::vector<InstId> frontier = FindFrontier(body_, is_batched_, stored);
    int64_t bytes = 0;
    for (InstId id : frontier) bytes += body_[id].shape.size_bytes();
    if (bytes > trips_.MostBytes()) return std::nullopt;

    Tensors values = BuildAll(), added;
    for (InstId id : frontier) added.push_back(values[id.index]);
    Tensors results = ExtendLoop(loop_, added, frontier, [&](const Tensors& state, Tensor rows) {
      return RowAt(rows, 0, trips_.TripNumber(state));
    });
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      std::optional<StackedOutput> output = MatchStackedOutput(body_, trips_.counter(), i);
      if (!output || !is_batched_[output->row.index]) continue;
      results[i] = output->FromRows(values[output->row.index], results[i].dims());
    }
    return MakeTuple(loop_.builder(), results);
  }

 private:
  bool IsCounter(InstId id) const { return ElementRead(body_, id) == trips_.counter().element; }

  bool CanBatch(InstId id) const {
    auto is_known = [&](InstId x) {
      return trips_.is_invariant()[x.index] || is_batched_[x.index];
    };
    return IsCounter(id) ||
           (std::ranges::all_of(body_[id].operands, is_known) && trips_.CanBatch(id));
  }

  // Fills in `is_batched_`, and says which of those values are worth storing.
  std::vector<bool> Classify() {
    std::vector<bool> stored(body_.size());
    std::vector<bool> pays(body_.size());  // Also of views, for which their source is stored.
    std::vector<double> gains(body_.size());
    for (InstId id : body_.ids()) {
      const Instruction& op = body_[id];
      if (!CanBatch(id)) continue;
      is_batched_[id.index] = true;
      double gain = trips_.Gain(id);
      bool is_compact = gain > 0;
      for (InstId x : op.operands) {
        gain += gains[x.index];
        is_compact |= pays[x.index] && op.shape.size_bytes() <= body_[x].shape.size_bytes();
      }
      gains[id.index] = std::min(gain, kMinGain);
      pays[id.index] = gain >= kMinGain && is_compact;
      stored[id.index] = pays[id.index] && !IsView(op.opcode);
    }
    return stored;
  }

  // By `InstId::index`: the invariants, and the batched values of all trips.
  Tensors BuildAll() const {
    Tensors values = CopyInvariants(loop_, trips_.is_invariant());
    for (InstId id : body_.ids()) {
      if (!is_batched_[id.index]) continue;
      values[id.index] = IsCounter(id) ? AllCounts(body_[id]) : trips_.BatchOp(body_[id], values);
    }
    return values;
  }

  Tensor AllCounts(const Instruction& read) const {
    Builder::Scope scope(loop_.builder());
    scope.DerivedFrom(read);
    const Induction& counter = trips_.counter();
    return Iota(loop_.builder(), read.shape.type, {counter.trip_count}, 0) * counter.step +
           counter.start;
  }

  Tensor loop_;
  const TripBatching& trips_;
  const Computation& body_;
  std::vector<bool> is_batched_;  // By `InstId::index`.
};

}  // namespace

absl::Status BatchTrips(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, [](Tensor loop) {
    std::optional<TripBatching> trips = TripBatching::Of(loop);
    return trips ? Batcher(loop, *trips).Run() : std::nullopt;
  });
  return absl::OkStatus();
}

}  // namespace xjitc
