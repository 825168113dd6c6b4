// Finds the maps that often leave their arrays as they are, as `where(improved, x, best)` and the
// reset of an environment do.

#pragma once

#include "ir/kernel/cpu/loops.h"

namespace xjitc {

// Fills in `keeps` and `tested_axes`.
void PlanKeeps(Loops& loops);

}  // namespace xjitc
