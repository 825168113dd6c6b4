#include "passes/scheduling/cpu/tasks.h"

#include "passes/common/cost_model.h"

namespace xjitc {

namespace {

constexpr int64_t kLimitedCuts = 4;
constexpr int64_t kTasksPerThread = 2;

}  // namespace

int64_t CpuSite::TaskBudget(double cycles) const {
  return may_fork ? TaskCount(target, cycles) : 1;
}

int64_t CpuSite::FreeTaskBudget(double cycles) const {
  Machine machine = target;
  machine.most_threads =
      std::max(machine.most_threads, 2 * kTasksPerThread * target.likely_threads);
  return may_fork ? TaskCount(machine, cycles) : 1;
}

// A few items divide more evenly if each is a task.
Spread CpuSite::SpreadOut(int64_t items, double cycles) const {
  int64_t budget = FreeTaskBudget(cycles);
  return {items, budget > 1 && items < 4 * budget ? items : std::min(items, budget)};
}

double ThreadTime(const CpuTarget& target, int64_t count) {
  auto on = [&](int64_t threads) { return static_cast<double>(RoundUp(count, threads)); };
  if (target.likely_threads == 1) return on(1);
  // Threads do not run at one speed, so some of the last task is spent waiting.
  if (target.likely_threads > 2)
    return on(target.likely_threads) + 0.25 * on(2) + 0.05 * target.likely_threads;
  return on(2) + 0.1 * on(4) + 0.01 * on(16) + 0.1;
}

Cells CutIntoCells(const Nest& nest, AxisSet axes, const LoopSchedule& order, int64_t wanted) {
  Cells cells;
  // A limit may leave one point of an axis, so a few cuts go to each that has one.
  AxisSet limited = nest.LimitedAxes() & axes & nest.AxesOfKind(Axis::Kind::kParallel);
  for (int axis : nest.List(axes)) {
    int64_t missing = CeilDiv(wanted, cells.count());
    if (limited & AxisBit(axis)) {
      int64_t few = std::min(wanted, kLimitedCuts);
      missing = limited >> axis > 1 ? few : std::max(missing, few);
    }
    if (missing <= 1) continue;
    Cells::Cut cut{axis, nest.axes[axis].extent, order.Step(axis)};
    // An even number of cells divides better among threads.
    if (wanted % 2 == 0 && cells.count() % 2 == 1) missing = RoundUp(missing, 2);
    cut.count = std::min(missing, cut.step_count());
    if (cut.count > 1) cells.cuts.push_back(cut);
  }
  return cells;
}

}  // namespace xjitc
