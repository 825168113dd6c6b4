// Decides what a nest's loops ask of memory ahead of time.

#pragma once

#include "ir/kernel/cpu/loops.h"
#include "ir/target/target.h"

namespace xjitc {

// Fills in the prefetches, sweeps and lookups of a `schedule` whose lanes are settled.
void PlanPrefetches(const Nest& nest, const CpuTarget& target, LoopSchedule& schedule);

}  // namespace xjitc
