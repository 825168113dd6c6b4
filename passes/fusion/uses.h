// Follows where each kernel needs the values that lead to its root, in terms of the kernel's axes.

#pragma once

#include <map>
#include <optional>
#include <set>

#include "ir/analysis/index_map.h"

namespace xjitc {

// One position at which the kernel of `root` needs a value, in terms of that kernel's axes.
struct Use {
  InstId root;
  Index index;
  double share = 1;  // Of the kernel's points; less under a `pad` or `concatenate`.
  // Each way to the value through such ops has a condition of its own, under which a nest builds
  // the value anew. These numbers tell the ways apart.
  std::set<int64_t> guards;
  bool indirect = false;   // The position depends on data, and varies with it from point to point.
  bool takes_rows = true;  // If so, it still does not along the last axis of the kernel.
};
// By root, and offset in the value.
using Uses = std::map<std::pair<InstId, IndexExpr>, Use>;

// The axes of one root's kernel.
struct Space {
  Dims extents;  // The parallel ones first.
  int64_t parallel_count = 0;
  IndexExpr offset;                       // Of what it writes.
  std::optional<IndexExpr> inner_offset;  // Of a `reduce`'s operand.
};

class UseTracker {
 public:
  explicit UseTracker(const Computation& computation)
      : computation_(computation), uses_(computation.size()) {}

  // Gives the kernel of `root` its axes.
  Space& Open(InstId root, Space space) { return spaces_[root] = std::move(space); }
  const Space& SpaceOf(InstId root) const { return spaces_.at(root); }

  void Add(InstId id, const Use& use);
  // Where `user` needs `operand`, given one use of `user`.
  Use Locate(InstId user, int operand, const Use& use, const Index& reduced);
  // Adds the uses of all its operands.
  void PassOn(InstId user, const Use& use, const Index& reduced);
  // All of them, once each user has passed its own on.
  Uses Take(InstId id) { return std::move(uses_[id.index]); }

 private:
  const Computation& computation_;
  std::vector<Uses> uses_;
  std::map<InstId, Space> spaces_;
  std::map<std::tuple<InstId, Index, int64_t>, int32_t> starts_;  // Numbers them, as variables.
  int64_t guard_count_ = 0;
};

// Of its first result, as estimates count them.
inline double ElementCount(const Instruction& op) {
  return static_cast<double>(FirstResult(op).element_count());
}

}  // namespace xjitc
