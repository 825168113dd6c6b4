#include "passes/memory/in_place.h"

#include <algorithm>

#include "passes/bodies/make_nest.h"
#include "passes/common/fusions.h"

namespace xjitc {

std::vector<Overwrite> UpdatedInPlace(const Module& module, const Computation& computation,
                                      const Instruction& instruction) {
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
