#include "passes/loops/batch_trips.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/analysis/trip_count.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/loops/batching_rules.h"
#include "passes/loops/invariants.h"
#include "passes/loops/split_products.h"
#include "passes/loops/stacked_output.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

constexpr int64_t kMinTrips = 8;
// Loops are often written to save memory, so all trips' values must be few enough to stay in cache.
constexpr int64_t kMaxBatchedBytes = 8 << 20;
// Larger ops fill their vectors already, and so do products with more rows.
constexpr int64_t kMaxNarrowElements = 32;
constexpr int64_t kMaxFewRows = 16;
// In cheap ops saved per trip. Storing a value and reading it back costs a few.
constexpr double kMinGain = 12;
constexpr double kCostlyOpGain = 8;

class Batcher {
 public:
  Batcher(Tensor loop, const Induction& counter)
      : loop_(loop),
        counter_(counter),
        body_(BodyOf(loop)),
        is_invariant_(FindInvariants(loop.builder().module(), body_, /*surely_runs=*/false)),
        is_batched_(body_.size()) {}

  std::optional<Tensor> Run() {
    std::vector<bool> stored = Classify();
    // The rewriter offers the new loop in turn.
    if (auto split = SplitProducts(loop_, is_invariant_, is_batched_, MostBytesOfTrip()))
      return split;
    if (FindFrontier(body_, is_batched_, stored).empty()) return std::nullopt;
    // A copy of a sum that stayed in the loop would add in another order, and so give one value two
    // roundings.
    for (InstId id : body_.ids()) {
      if (is_batched_[id.index] && IsReduction(body_[id].opcode)) stored[id.index] = true;
    }
    std::vector<InstId> frontier = FindFrontier(body_, is_batched_, stored);
    int64_t bytes = 0;
    for (InstId id : frontier) bytes += counter_.trip_count * body_[id].shape.size_bytes();
    if (bytes > kMaxBatchedBytes) return std::nullopt;

    Tensors values = BuildAll(), added;
    for (InstId id : frontier) added.push_back(values[id.index]);
    Tensors results = ExtendLoop(loop_, added, frontier, [&](const Tensors& state, Tensor rows) {
      Tensor count = state[counter_.element];
      return RowAt(rows, 0, counter_.step > 0 ? count - counter_.start : counter_.start - count);
    });
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      std::optional<StackedOutput> output = MatchStackedOutput(body_, counter_, i);
      if (!output || !is_batched_[output->row.index]) continue;
      results[i] = Reshape(values[output->row.index], results[i].dims());
      if (output->reverse) results[i] = Reverse(results[i], {0});
    }
    return MakeTuple(loop_.builder(), results);
  }

 private:
  int64_t MostBytesOfTrip() const { return kMaxBatchedBytes / counter_.trip_count; }

  bool CanBatch(InstId id) const {
    const Instruction& op = body_[id];
    if (ElementRead(body_, id) == counter_.element) return true;
    if (is_invariant_[id.index] || !op.shape.is_array() ||
        op.shape.size_bytes() > MostBytesOfTrip()) {
      return false;
    }
    std::vector<bool> varies;
    for (InstId x : op.operands) {
      if (!is_invariant_[x.index] && !is_batched_[x.index]) return false;
      varies.push_back(is_batched_[x.index]);
    }
    return HasBatchingRule(op, varies);
  }

  // What batching `op` itself saves on each trip.
  double Gain(const Instruction& op) const {
    if (IsView(op.opcode) || op.opcode == kDynamicSlice || op.opcode == kGetTupleElement) return 0;
    for (int side : {0, 1}) {
      if (op.opcode != kDot || !is_invariant_[op.operands[side].index]) continue;
      double steps = CountSteps(loop_.builder().module(), body_, op);
      int64_t weights = body_[op.operands[side]].shape.element_count();
      if (steps <= static_cast<double>(kMaxFewRows * weights)) return steps;
    }
    if (op.shape.element_count() > kMaxNarrowElements) return 0;
    return IsCheap(op.opcode) ? 1 : kCostlyOpGain;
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
      double gain = Gain(op);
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
    Builder& builder = loop_.builder();
    Tensors values = CopyInvariants(loop_, is_invariant_);
    for (InstId id : body_.ids()) {
      const Instruction& op = body_[id];
      if (!is_batched_[id.index]) continue;
      Builder::Scope scope(builder);
      scope.DerivedFrom(op);
      if (op.opcode == kGetTupleElement) {
        Tensor trips = Iota(builder, op.shape.type, {counter_.trip_count}, 0);
        values[id.index] = trips * counter_.step + counter_.start;
        continue;
      }
      std::vector<BatchOperand> operands;
      for (InstId x : op.operands) operands.push_back({values[x.index], is_batched_[x.index]});
      values[id.index] = Batch(op, operands, counter_.trip_count);
    }
    return values;
  }

  Tensor loop_;
  Induction counter_;
  const Computation& body_;
  std::vector<bool> is_invariant_;  // Both by `InstId::index`.
  std::vector<bool> is_batched_;
};

std::optional<Tensor> BatchLoop(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  auto counter = MatchInduction(builder.module(), builder.computation(), loop.instruction());
  // The number of a trip must fit the counter's type.
  if (!counter || counter->trip_count < kMinTrips || std::abs(counter->step) != 1 ||
      counter->trip_count > kMaxBatchedBytes ||
      BitWidth(loop.shape().elements[counter->element].type) < 32) {
    return std::nullopt;
  }
  return Batcher(loop, *counter).Run();
}

}  // namespace

absl::Status BatchTrips(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, BatchLoop);
  return absl::OkStatus();
}

}  // namespace xjitc
