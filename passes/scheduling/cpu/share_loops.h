// Shares the loops of a nest among tasks.
//
// Tasks take runs of the leading parallel axes. A reduction is cut up as well when those are too
// few, when it is so long that one running sum would lose precision, or when it goes down the
// columns of a large array, which is then read a few whole rows at a time.

#pragma once

#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

Loops ShareLoops(Nest piece, LoopSchedule order, const CpuSite& site);

}  // namespace xjitc
