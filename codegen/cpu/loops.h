// The CPU kernel for maps, reductions, updates and scatters: vector loops over a nest.
//
// Tasks take runs of the leading parallel axes. A reduction is cut up as well when those are too
// few, when it is so long that one running sum would lose precision, or when it goes down the
// columns of a large array, which is then read a few whole rows at a time. The parts leave partial
// results, which a second step combines in a fixed order.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "passes/tuning/loop_schedule.h"

namespace xjitc {

// `nest` is one piece: see `SplitIntoPieces`.
void EmitLoops(CpuKernel& kernel, const Nest& nest, const LoopSchedule& schedule);

}  // namespace xjitc
