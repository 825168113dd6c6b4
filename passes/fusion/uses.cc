#include "passes/fusion/uses.h"

#include <algorithm>

namespace xjitc {

void UseTracker::Add(InstId id, const Use& use) {
  IndexExpr offset = Linearize(use.index, FirstResult(computation_[id]).dims);
  Use& known = uses_[id.index].try_emplace({use.root, std::move(offset)}, use).first->second;
  known.share = std::max(known.share, use.share);
  known.guards.insert(use.guards.begin(), use.guards.end());
}

Use UseTracker::Locate(InstId user, int operand, const Use& use, const Index& reduced) {
  const Instruction& op = computation_[user];
  Use located = use;
  auto read_start = [&](int start, const Index& index, int64_t max) {
    Use of_start = use;
    of_start.index = index;
    Add(op.operands[start], of_start);
    located.indirect |= !std::ranges::all_of(index, &IndexExpr::is_constant);
    auto last = static_cast<int32_t>(std::ssize(SpaceOf(use.root).extents) - 1);
    for (const IndexExpr& coordinate : index)
      located.takes_rows &= last < 0 || coordinate.Stride(last) == 0;
    auto id = static_cast<int32_t>(starts_.size());
    id = starts_.try_emplace({op.operands[start], index, max}, id).first->second;
    return IndexExpr::Variable(~id, max + 1);
  };
  Access access = OperandAccess(computation_, op, operand, use.index, reduced, read_start);
  located.index = std::move(access.index);
  bool adds_guard = false;
  for (const Bound& bound : access.bounds) {
    Interval range = bound.value.Range();
    if (range.max < 0 || range.min > bound.max) located.share = 0;
    adds_guard |= !range.Within(0, bound.max);
  }
  if (adds_guard) {
    located.guards.clear();
    size_t ways = std::max<size_t>(use.guards.size(), 1);
    while (located.guards.size() < ways) located.guards.insert(guard_count_++);
  }
  // A part is computed only where it lies. What is repeated is computed for each repetition.
  bool repeats = IsReduction(op.opcode) || op.opcode == kBroadcast || op.opcode == kGather;
  if (!located.guards.empty() && !repeats) {
    located.share *=
        std::min(1.0, ElementCount(computation_[op.operands[operand]]) / ElementCount(op));
  }
  return located;
}

void UseTracker::PassOn(InstId user, const Use& use, const Index& reduced) {
  const Instruction& op = computation_[user];
  // The other operands are starts, which `Locate` passes on.
  size_t count = op.opcode == kGather || op.opcode == kDynamicSlice ? 1
                 : op.opcode == kDynamicUpdateSlice                 ? 2
                                                                    : op.operands.size();
  for (size_t i = 0; i < count; ++i) {
    Add(op.operands[i], Locate(user, static_cast<int>(i), use, reduced));
  }
  for (size_t i = count; i < op.operands.size(); ++i) {
    if (computation_[op.operands[i]].shape.rank() == 0) Add(op.operands[i], {use.root});
  }
}

}  // namespace xjitc
