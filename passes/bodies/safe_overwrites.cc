#include "passes/bodies/safe_overwrites.h"

#include <algorithm>

namespace xjitc {

std::set<Overwrite> SafeOverwrites(const Nest& nest) {
  std::set<Overwrite> safe;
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
