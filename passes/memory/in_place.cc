#include "passes/memory/in_place.h"

#include <algorithm>

#include "passes/kernel.h"
#include "passes/nest/make_nest.h"

namespace xjitc {
namespace {

// How many arrays come before the one at `index`.
int64_t ArraysBefore(const Shape& shape, std::span<const int64_t> index) {
  if (index.empty()) return 0;
  int64_t count = 0;
  for (int64_t i = 0; i < index[0]; ++i) {
    count += std::ranges::count_if(shape.elements[i].Leaves(), &Shape::is_array);
  }
  return count + ArraysBefore(shape.elements[index[0]], index.subspan(1));
}

}  // namespace

std::vector<Overwrite> UpdatedInPlace(const Module& module, const Computation& computation,
                                      const Instruction& instruction) {
  std::vector<Overwrite> updates;
  if (instruction.opcode == kFusion) {
    const Computation& kernel = module[instruction.as<FusionAttrs>().calls];
    if (KindOfKernel(kernel) != KernelKind::kNest) return updates;
    std::vector<std::optional<int>> operands = InPlaceOperands(kernel);
    for (int64_t result = 0; result < std::ssize(operands); ++result) {
      if (operands[result]) updates.push_back({result, *operands[result]});
    }
  } else if (instruction.opcode == kCustomCall) {
    Shape operands;
    for (InstId id : instruction.operands) operands.elements.push_back(computation[id].shape);
    for (const OperandAlias& alias : instruction.as<CustomCallAttrs>().output_to_operand_aliasing) {
      const Shape* aliased = &instruction.shape;
      for (int64_t i : alias.output_index) aliased = &aliased->elements[i];
      if (!aliased->is_array()) continue;
      updates.push_back({ArraysBefore(instruction.shape, alias.output_index),
                         ArraysBefore(operands, Join({alias.operand}, alias.operand_index))});
    }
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
