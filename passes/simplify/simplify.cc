#include "passes/simplify/simplify.h"

#include <algorithm>

#include "ir/analysis/trip_count.h"
#include "passes/common/regions.h"
#include "passes/simplify/constant_folder.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"
#include "passes/simplify/value_ranges.h"

namespace xjitc {
namespace {

// One sweep applies all that it can see. Another finds what had to wait for a use to disappear.
constexpr int kMaxSweeps = 3;

// (a, b)[0] => a, and likewise for the state that a loop leaves unchanged.
std::optional<Tensor> ForwardElement(Tensor op) {
  int64_t index = op.attrs<TupleIndexAttrs>().index;
  Tensor tuple = op.operand(0);
  if (tuple.opcode() == kWhile && IsUnchanged(BodyOf(tuple), index)) {
    tuple = tuple.operand(0);
  }
  return tuple.opcode() == kMakeTuple ? std::optional(tuple.operand(index)) : std::nullopt;
}

// The rules assume the core, and leave alone the empty arrays at the entry's edges.
bool IsPlain(Tensor op) {
  auto is_plain = [&](Tensor x) {
    return x.shape().is_array() && !IsComplex(x.type()) && ElementCount(x) > 0 &&
           (!IsElementwise(op.opcode()) || x.dims() == op.dims());
  };
  if (!IsCore(op.opcode()) || IsEffect(op.opcode()) || op.opcode() == kCustomCall ||
      op.opcode() == kMakeTuple || IsControlFlow(op.instruction())) {
    return false;
  }
  Tensors operands = op.operands();
  return std::ranges::all_of(operands, is_plain) &&
         (is_plain(op) || (op.shape().is_tuple() && !operands.empty()));
}

std::optional<Induction> CounterOf(const Module& module, const Region& region) {
  if (!region.parent.valid()) return std::nullopt;
  const Instruction& caller = module[region.parent][region.caller];
  if (caller.opcode != kWhile || caller.as<WhileAttrs>().body != region.id) return std::nullopt;
  std::optional<Induction> counter = MatchInduction(module, module[region.parent], caller);
  // The counter of a single trip would become a constant, and hide that its loop can be inlined.
  return counter && counter->trip_count > 1 ? counter : std::nullopt;
}

bool Sweep(Module& module, const Region& region, const Target& target, FoldingBudget& budget) {
  ConstantFolder constants(budget);
  ValueRanges ranges(CounterOf(module, region));
  auto rule = [&](Tensor op) -> std::optional<Tensor> {
    if (op.opcode() == kGetTupleElement) return ForwardElement(op);
    if (!IsPlain(op)) return std::nullopt;
    return FirstOf(
        op, SimplifyBroadcasts, [&](Tensor x) { return constants.Fold(x); }, SimplifyViews,
        SimplifyArithmetic, [&](Tensor x) { return SimplifyPowers(x, target); }, SimplifyLogic,
        [&](Tensor x) { return ranges.Simplify(x); }, SimplifyDynamicSlices,
        [&](Tensor x) { return SimplifyGatherAndScatter(x, constants); }, SimplifyReductions,
        SimplifyWindows, SimplifySorts, SimplifyContractions, SimplifyRepeatedRows);
  };
  return RewriteComputation(module, region.id, rule, {.merge_equal = true});
}

}  // namespace

absl::Status Simplify(Module& module, const PassOptions& options) {
  FoldingBudget budget;
  ForEachRegion(module, [&](const Region& region) {
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      if (!Sweep(module, region, options.target, budget)) break;
    }
  });
  return absl::OkStatus();
}

}  // namespace xjitc
