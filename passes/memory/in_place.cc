#include "passes/memory/in_place.h"

#include <algorithm>

#include "ir/calls/routines.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/tiling.h"
#include "passes/common/fusions.h"

namespace xjitc {
namespace {

// A routine would copy its operand first, unless the batch is last. One that a kernel has just made
// can be spared that.
std::vector<Overwrite> UpdatedByRoutine(const Computation& computation, const Instruction& call) {
  std::optional<int64_t> operand = OperandWorkedOn(call);
  if (!operand || HasBatchLast(call) ||
      computation[SourceOf(computation, call.operands[*operand])].opcode != kFusion)
    return {};
  return {{0, *operand}};
}

}  // namespace

std::vector<Overwrite> UpdatedInPlace(const Module& module, const Computation& computation,
                                      const Instruction& instruction) {
  if (CallsRoutine(instruction)) return UpdatedByRoutine(computation, instruction);
  if (instruction.opcode == kCustomCall) {
    return AliasedArrays(instruction, computation.TupleOf(instruction.operands));
  }
  if (instruction.opcode != kFusion) return {};
  const Computation& kernel = module[instruction.as<FusionAttrs>().calls];
  if (KindOfKernel(kernel) != KernelKind::kNest) return {};
  std::vector<Overwrite> updates;
  std::vector<std::optional<int>> operands = InPlaceOperands(kernel);
  for (int64_t result = 0; result < std::ssize(operands); ++result) {
    if (operands[result]) updates.push_back({result, *operands[result]});
  }
  return updates;
}

}  // namespace xjitc
