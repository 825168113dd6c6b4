// A dependence graph whose nodes can be joined into groups, so long as it stays free of cycles.
//
// It keeps a topological order, and repairs it after each join by moving only the nodes between the
// two (Pearce and Kelly's method). A join that would have to look at too many is refused.

#pragma once

#include <optional>
#include <set>
#include <vector>

#include "ir/hlo/module.h"
#include "ir/support/disjoint_sets.h"

namespace xjitc {

class GroupGraph {
 public:
  // A node for each instruction, with an edge from each effect to the next.
  GroupGraph(const Module& module, const Computation& computation);

  // `from` must be listed before `to`. All edges come before the first join.
  void AddEdge(InstId from, InstId to);
  // The node that stands for the group of `id`.
  InstId Leader(InstId id) { return groups_.Find(id); }
  // Joins the groups of two leaders under `leader`, unless a path leads from one to the other
  // through a third.
  bool TryToJoin(InstId leader, InstId other);
  // Each after all that it depends on.
  std::vector<InstId> Leaders();

 private:
  struct Node {
    int32_t position = 0;
    std::set<InstId> predecessors;
    std::set<InstId> successors;
  };

  std::optional<std::vector<InstId>> Between(InstId start, InstId stop,
                                             std::set<InstId> Node::* edges) const;

  std::vector<Node> nodes_;
  DisjointSets groups_;
};

}  // namespace xjitc
