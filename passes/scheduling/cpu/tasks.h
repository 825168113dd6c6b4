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
  // `cycles` is for all the items together.
  Spread SpreadOut(int64_t items, double cycles) const;
  Spread SpreadEach(int64_t items, double cycles_per_item) const {
    return SpreadOut(items, static_cast<double>(items) * cycles_per_item);
  }

  const CpuTarget& target;
  bool may_fork = true;  // Not inside a task, nor inlined.
  bool is_inlined = false;
};

// At least `wanted` cells, if `axes` have that many steps, and not many more.
Cells CutIntoCells(const Nest& nest, AxisSet axes, const LoopSchedule& order, int64_t wanted);

}  // namespace xjitc
