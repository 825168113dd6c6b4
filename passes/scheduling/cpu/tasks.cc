#include "passes/scheduling/cpu/tasks.h"

#include "passes/common/cost_model.h"

namespace xjitc {

int64_t CpuSite::TaskBudget(double cycles) const {
  return may_fork ? TaskCount(target, cycles) : 1;
}

// A few items divide more evenly if each is a task.
Spread CpuSite::SpreadOut(int64_t items, double cycles) const {
  int64_t budget = TaskBudget(cycles);
  return {items, budget > 1 && items < 4 * budget ? items : std::min(items, budget)};
}

Cells CutIntoCells(const Nest& nest, AxisSet axes, const LoopSchedule& order, int64_t wanted) {
  Cells cells;
  for (int axis : nest.List(axes)) {
    int64_t missing = CeilDiv(wanted, cells.count());
    if (missing <= 1) break;
    Cells::Cut cut{axis, nest.axes[axis].extent, order.Step(axis)};
    // An even number of cells divides better among threads.
    if (wanted % 2 == 0 && cells.count() % 2 == 1) missing = RoundUp(missing, 2);
    cut.count = std::min(missing, cut.step_count());
    if (cut.count > 1) cells.cuts.push_back(cut);
  }
  return cells;
}

}  // namespace xjitc
