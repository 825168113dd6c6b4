#include "passes/memory/in_place.h"

#include <algorithm>

#include "passes/kernel.h"
#include "passes/nest/make_nest.h"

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

std::set<Overwrite> SafeOverwrites(const Module& module, const Computation& kernel) {
  std::set<Overwrite> safe;
  if (KindOfKernel(kernel) != KernelKind::kNest) return safe;
  Nest nest = MakeNest(module, kernel);
  if (nest.scatter_combiner) return safe;
  std::vector<std::vector<NodeId>> loads(nest.operand_sizes.size());
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) loads[nest[id].number].push_back(id);
  // Every term of a reduction is a point of its own, and may be another thread's.
  std::vector<NodeId> terms = nest.Needed(nest.NodesOfKind(Node::Kind::kReduce));
  for (const Store& store : nest.stores) {
    auto reads_own_element = [&](NodeId id) {
      if (nest.axes.empty()) return true;
      return nest[id].index == store.address && (store.inner || !std::ranges::count(terms, id)) &&
             ByteWidth(nest[id].type) == ByteWidth(nest[store.value].type);
    };
    for (int64_t operand = 0; operand < std::ssize(loads); ++operand) {
      if (std::ranges::all_of(loads[operand], reads_own_element)) {
        safe.insert({store.result, operand});
      }
    }
  }
  return safe;
}

}  // namespace xjitc
