#include "passes/loops/trip_batching.h"

#include "ir/analysis/index_map.h"
#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"
#include "passes/loops/batching_rules.h"
#include "passes/loops/invariants.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

constexpr int64_t kMinTrips = 8;
// Loops are often written to save memory, so all trips' values must be few enough to stay in cache.
constexpr int64_t kMaxBatchedBytes = 8 << 20;
// Products with more rows fill their vectors already.
constexpr int64_t kMaxFewRows = 16;
constexpr double kCostlyOpGain = 8;

}  // namespace

TripBatching::TripBatching(Tensor loop, const Induction& counter)
    : module_(&loop.builder().module()),
      body_(&BodyOf(loop)),
      counter_(counter),
      is_invariant_(FindInvariants(*module_, *body_, /*surely_runs=*/false)) {}

std::optional<TripBatching> TripBatching::Of(Tensor loop) {
  if (loop.opcode() != kWhile) return std::nullopt;
  Builder& builder = loop.builder();
  auto counter = MatchInduction(builder.module(), builder.computation(), loop.instruction());
  // The number of a trip must fit the counter's type.
  if (!counter || counter->trip_count < kMinTrips || std::abs(counter->step) != 1 ||
      counter->trip_count > kMaxBatchedBytes ||
      BitWidth(loop.shape().elements[counter->element].type) < 32) {
    return std::nullopt;
  }
  return TripBatching(loop, *counter);
}

int64_t TripBatching::MostBytes() const { return kMaxBatchedBytes / counter_.trip_count; }

bool TripBatching::CanBatch(InstId id) const {
  const Instruction& op = (*body_)[id];
  if (is_invariant_[id.index] || !op.shape.is_array() || op.shape.size_bytes() > MostBytes())
    return false;
  std::vector<bool> varies;
  for (InstId x : op.operands) varies.push_back(!is_invariant_[x.index]);
  return HasBatchingRule(op, varies);
}

double TripBatching::Gain(InstId id) const {
  const Instruction& op = (*body_)[id];
  if (IsView(op.opcode) || op.opcode == kDynamicSlice || op.opcode == kGetTupleElement) return 0;
  for (int side : {0, 1}) {
    if (op.opcode != kDot || !is_invariant_[op.operands[side].index]) continue;
    double steps = CountSteps(*module_, *body_, op);
    int64_t weights = (*body_)[op.operands[side]].shape.element_count();
    if (steps <= static_cast<double>(kMaxFewRows * weights)) return steps;
  }
  if (op.shape.element_count() > kMaxNarrowElements) return 0;
  return IsCheap(op.opcode) ? 1 : kCostlyOpGain;
}

Tensor TripBatching::TripNumber(const Tensors& state) const {
  Tensor count = state[counter_.element];
  return counter_.step > 0 ? count - counter_.start : counter_.start - count;
}

Tensor TripBatching::BatchOp(const Instruction& op, const Tensors& values) const {
  std::vector<BatchOperand> operands;
  for (InstId x : op.operands) operands.push_back({values[x.index], !is_invariant_[x.index]});
  Builder::Scope scope(operands[0].value.builder());
  scope.DerivedFrom(op);
  return Batch(op, operands, counter_.trip_count);
}

}  // namespace xjitc
