// Cuts the work of a CPU kernel into tasks.

#pragma once

#include "ir/kernel/cpu/loops.h"
#include "ir/kernel/cpu/spread.h"
#include "ir/target/target.h"

namespace xjitc {

// Where a kernel runs.
struct CpuSite {
  // How many tasks work of about `cycles` on one core should be cut into.
  int64_t TaskBudget(double cycles) const;
  // The same, where the cut cannot change a result. It may then follow the number of threads.
  int64_t FreeTaskBudget(double cycles) const;
  // `cycles` is for all the items together.
  Spread SpreadOut(int64_t items, double cycles) const;
  Spread SpreadEach(int64_t items, double cycles_per_item) const {
    return SpreadOut(items, static_cast<double>(items) * cycles_per_item);
  }

  const CpuTarget& target;
  bool may_fork = true;  // Not inside a task, nor inlined.
  bool is_inlined = false;
};

// What `count` tasks of one size cost in the time of all threads, idle ones too, as a multiple of
// that size. It is the mean over the likely numbers of threads.
double ThreadTime(const CpuTarget& target, int64_t count);

// At least `wanted` cells, if `axes` have that many steps, and not many more.
Cells CutIntoCells(const Nest& nest, AxisSet axes, const LoopSchedule& order, int64_t wanted);

}  // namespace xjitc
