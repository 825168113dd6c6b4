#include "passes/loops/straighten_control_flow.h"

#include <algorithm>

#include "ir/analysis/trip_count.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/work.h"

namespace xjitc {
namespace {

// What unrolling adds, compile time pays for.
constexpr int64_t kMaxUnrolledTrips = 32;
constexpr int64_t kMaxUnrolledOps = 320;
// Of all branches together. A branch that is predicted wrongly costs about as much.
constexpr int64_t kMaxSelectedOps = 24;
constexpr int64_t kMaxSmallElements = 16;

bool IsPlumbing(const Instruction& op) {
  return op.opcode == kParameter || op.opcode == kGetTupleElement || op.opcode == kMakeTuple ||
         op.opcode == kConstant;
}

int64_t CountOps(const Computation& region) {
  return std::ranges::count_if(region.instructions, [](const Instruction& op) {
    return !IsPlumbing(op) && !IsView(op.opcode);
  });
}

bool IsSmallShape(const Shape& shape) {
  return shape.is_tuple() ? std::ranges::all_of(shape.elements, IsSmallShape)
                          : shape.element_count() <= kMaxSmallElements;
}

bool IsSmallMath(const Computation& region, const Instruction& op) {
  return !IsControlFlow(op) && op.opcode != kCustomCall && op.opcode != kSort &&
         IsSmallShape(op.shape) && std::ranges::all_of(op.operands, [&](InstId operand) {
           return IsSmallShape(region[operand].shape);
         });
}

// Whether the copies of `op` in successive trips could share a kernel without repeating work.
bool FusesAcrossTrips(const Computation& body, const Instruction& op) {
  if (IsPlumbing(op) || IsElementwise(op.opcode) || op.opcode == kBroadcast ||
      op.opcode == kReshape || op.opcode == kIota || IsSmallMath(body, op)) {
    return true;
  }
  if (op.opcode != kGather && op.opcode != kDynamicSlice && op.opcode != kSlice) return false;
  std::optional<int64_t> table = ElementRead(body, op.operands[0]);
  return body[op.operands[0]].opcode == kConstant || (table && IsUnchanged(body, *table));
}

bool IsWorthUnrolling(const Computation& body, int64_t trip_count) {
  return trip_count <= kMaxUnrolledTrips && trip_count * CountOps(body) <= kMaxUnrolledOps &&
         std::ranges::all_of(body.instructions,
                             [&](const Instruction& op) { return FusesAcrossTrips(body, op); });
}

std::optional<int64_t> TripCount(Tensor loop) {
  const Module& module = loop.builder().module();
  const Computation& condition = ConditionOf(loop);
  if (HasEffect(module, condition)) return std::nullopt;
  const Instruction& test = condition[condition.root];
  if (test.opcode == kConstant && test.as<ConstantAttrs>().literal.GetBits(0) == 0) return 0;
  auto counter = MatchInduction(module, loop.builder().computation(), loop.instruction());
  return counter ? std::optional(counter->trip_count) : std::nullopt;
}

std::optional<Tensor> Unroll(Tensor loop) {
  const Module& module = loop.builder().module();
  const Computation& body = BodyOf(loop);
  std::optional<int64_t> trips = TripCount(loop);
  if (!trips) return std::nullopt;
  if (*trips > 1 && (!IsWorthUnrolling(body, *trips) || HasEffect(module, body))) {
    return std::nullopt;
  }
  Tensor state = loop.operand(0);
  for (int64_t trip = 0; trip < *trips; ++trip) {
    state = InlineRegion(loop.builder(), body, state.operands());
  }
  return state;
}

Tensor InlineBranch(Tensor conditional, int64_t i) {
  Builder& builder = conditional.builder();
  const Computation& branch = builder.module()[conditional.attrs<ConditionalAttrs>().branches[i]];
  return InlineRegion(builder, branch, conditional.operand(i + 1).operands());
}

bool IsWorthSelecting(Tensor conditional) {
  const Module& module = conditional.builder().module();
  int64_t ops = 0;
  for (ComputationId id : conditional.attrs<ConditionalAttrs>().branches) {
    for (const Instruction& op : module[id].instructions) {
      if (!IsPlumbing(op) && !(IsCheap(op.opcode) && IsSmallMath(module[id], op))) return false;
    }
    ops += CountOps(module[id]) + 1;
  }
  return ops <= kMaxSelectedOps && IsSmallShape(conditional.shape());
}

// A selector out of range takes the last branch.
std::optional<Tensor> RemoveBranches(Tensor conditional) {
  Tensor selector = conditional.operand(0);
  int64_t last = std::ssize(conditional.attrs<ConditionalAttrs>().branches) - 1;
  if (std::optional<int64_t> taken = last == 0 ? 0 : IntegerOf(selector)) {
    return InlineBranch(conditional, 0 <= *taken && *taken < last ? *taken : last);
  }
  if (!IsWorthSelecting(conditional)) return std::nullopt;
  Tensors results = InlineBranch(conditional, last).operands();
  for (int64_t i = 0; i < last; ++i) {
    Tensor is_taken = Eq(selector, i);
    Tensors values = InlineBranch(conditional, i).operands();
    for (size_t k = 0; k < results.size(); ++k)
      results[k] = Select(is_taken, values[k], results[k]);
  }
  return MakeTuple(conditional.builder(), results);
}

}  // namespace

absl::Status StraightenControlFlow(Module& module, const PassOptions& /*options*/) {
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, [](Tensor op) {
    return op.opcode() == kWhile ? Unroll(op) : RemoveBranches(op);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
