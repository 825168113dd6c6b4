// Schedules each link of a chain for one tile, and finds room for what passes between them.

#pragma once

#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

absl::StatusOr<ChainSchedule> ScheduleChain(const ChainBody& chain, int64_t tiles,
                                            const CpuSite& site);

}  // namespace xjitc
