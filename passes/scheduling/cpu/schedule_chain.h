// Schedules each link of a chain for one tile, and finds room for what passes between them.

#pragma once

#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

struct ChainTiles {
  std::vector<Tiles> bands;  // The choices of the links are for the first.
  std::vector<bool> sums;    // By link: whether it is cut along its terms.
};

absl::StatusOr<ChainSchedule> ScheduleChain(const ChainBody& chain, const ChainTiles& tiles,
                                            const CpuSite& site);

}  // namespace xjitc
