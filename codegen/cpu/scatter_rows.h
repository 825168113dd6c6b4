// The CPU kernel for a scatter of whole rows, such as a segment sum or an embedding's gradient.
//
// Any two updates may hit one row, so the updates cannot simply be dealt out to threads. Instead
// each task owns a run of the result's rows. It reads all the indices, lists the updates that are
// its own, and applies those in order. The result is that of one thread doing them all.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "passes/tuning/loop_schedule.h"

namespace xjitc {

// Emits nothing, and says so, if `nest` is not such a scatter or too small to be split.
bool TryToScatterRows(CpuKernel& kernel, const Nest& nest, const LoopSchedule& schedule);

}  // namespace xjitc
