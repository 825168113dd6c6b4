#include "passes/common/fusions.h"

#include <algorithm>

#include "ir/analysis/cumulative.h"
#include "ir/rewrite/equivalence.h"

namespace xjitc {

KernelKind KindOfKernel(const Computation& kernel) {
  const Instruction& root = kernel[kernel.root];
  if (root.opcode == kSort) return KernelKind::kSort;
  if (root.opcode == kTopK) return KernelKind::kTopK;
  if (MatchCumulative(kernel, root)) return KernelKind::kScan;
  if (std::ranges::count(kernel.instructions, kFft, &Instruction::opcode) > 0)
    return KernelKind::kFft;
  bool is_chain = std::ranges::count(kernel.instructions, kFusion, &Instruction::opcode) > 0;
  return is_chain ? KernelKind::kChain : KernelKind::kNest;
}

ComputationId KernelClasses::Representative(const Instruction& fusion) {
  ComputationId id = fusion.as<FusionAttrs>().calls;
  auto [known, is_new] = representatives_.try_emplace(id.index, id);
  if (!is_new) return known->second;
  std::vector<ComputationId>& similar = by_hash_[EquivalenceHash(module_[id])];
  for (ComputationId other : similar) {
    if (Equivalent(module_, module_[other], module_[id])) return known->second = other;
  }
  return similar.emplace_back(id);
}

std::vector<ComputationId> ControlComputations(const Module& module) {
  std::vector<ComputationId> order = module.PostOrder();
  std::vector<bool> is_control(module.computations.size());
  is_control[module.entry_id.index] = true;
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    if (!is_control[id->index]) continue;
    for (const Instruction& instruction : module[*id].instructions) {
      if (instruction.opcode != kWhile && instruction.opcode != kConditional) continue;
      for (ComputationId callee : instruction.Callees()) is_control[callee.index] = true;
    }
  }
  std::erase_if(order, [&](ComputationId id) { return !is_control[id.index]; });
  return order;
}

}  // namespace xjitc
