// A stable sort by any comparator: a bottom-up merge sort of positions, which calls the comparator
// on the elements where they lie and moves each element once, at the end.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

// The kernel is as `EmitSortKernel` takes it.
void AddMergeSortSteps(CpuKernel& kernel);

}  // namespace xjitc
