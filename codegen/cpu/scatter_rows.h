// The CPU kernel for a scatter of whole rows, such as a segment sum or an embedding's gradient.
//
// Any two updates may hit one row, so the updates cannot simply be dealt out to threads. Instead
// each task owns a run of the result's rows. It reads all the indices, lists the updates that are
// its own, and applies those in order. The result is that of one thread doing them all.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/cpu/loops.h"

namespace xjitc {

// For loops that have `rows`.
void EmitRowScatter(CpuKernel& kernel, const Loops& loops);

}  // namespace xjitc
