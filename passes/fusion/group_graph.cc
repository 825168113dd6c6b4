#include "passes/fusion/group_graph.h"

#include <algorithm>

#include "ir/rewrite/dead_code.h"

namespace xjitc {
namespace {

constexpr int kMaxEdgesSearched = 2000;

}  // namespace

GroupGraph::GroupGraph(const Module& module, const Computation& computation) {
  InstId last_effect;
  for (InstId id : computation.ids()) {
    nodes_.push_back({id.index});
    if (!HasEffect(module, computation[id])) continue;
    if (last_effect.valid()) AddEdge(last_effect, id);
    last_effect = id;
  }
}

void GroupGraph::AddEdge(InstId from, InstId to) {
  if (from == to) return;
  nodes_[from.index].successors.insert(to);
  nodes_[to.index].predecessors.insert(from);
}

// The nodes that `edges` lead to from `start` and that stand between it and `stop`, in order. Gives
// nothing if one of them leads on to `stop`.
std::optional<std::vector<InstId>> GroupGraph::Between(InstId start, InstId stop,
                                                       std::set<InstId> Node::* edges) const {
  auto position = [&](InstId id) { return nodes_[id.index].position; };
  int32_t low = std::min(position(start), position(stop));
  int32_t high = std::max(position(start), position(stop));
  std::vector<InstId> found = {start};
  std::set<InstId> seen;
  int budget = kMaxEdgesSearched;
  for (size_t i = 0; i < found.size(); ++i) {
    for (InstId next : nodes_[found[i].index].*edges) {
      if ((next == stop && i > 0) || --budget < 0) return std::nullopt;
      if (low < position(next) && position(next) < high && seen.insert(next).second) {
        found.push_back(next);
      }
    }
  }
  found.erase(found.begin());
  std::ranges::sort(found, {}, position);
  return found;
}

bool GroupGraph::TryToJoin(InstId leader, InstId other) {
  auto [first, last] =
      std::ranges::minmax(leader, other, {}, [&](InstId id) { return nodes_[id.index].position; });
  std::optional<std::vector<InstId>> after = Between(first, last, &Node::successors);
  if (!after) return false;
  // If nothing between them needs the first, it can simply wait for the last.
  std::optional<std::vector<InstId>> before =
      after->empty() ? after : Between(last, first, &Node::predecessors);
  if (!before) return false;

  std::vector<InstId> order = *before;
  order.push_back(other);
  order.push_back(leader);
  order.insert(order.end(), after->begin(), after->end());
  std::vector<int32_t> positions;
  for (InstId id : order) positions.push_back(nodes_[id.index].position);
  std::ranges::sort(positions);
  for (size_t i = 0; i < order.size(); ++i) nodes_[order[i].index].position = positions[i];

  Node& gone = nodes_[other.index];
  groups_.Join(leader, other);
  for (InstId id : std::exchange(gone.predecessors, {})) {
    nodes_[id.index].successors.erase(other);
    AddEdge(id, leader);
  }
  for (InstId id : std::exchange(gone.successors, {})) {
    nodes_[id.index].predecessors.erase(other);
    AddEdge(leader, id);
  }
  return true;
}

std::vector<InstId> GroupGraph::Leaders() {
  std::vector<InstId> leaders(nodes_.size());
  for (InstId id{0}; id.index < std::ssize(nodes_); ++id.index) {
    if (Leader(id) == id) leaders[nodes_[id.index].position] = id;
  }
  std::erase(leaders, InstId());
  return leaders;
}

}  // namespace xjitc
