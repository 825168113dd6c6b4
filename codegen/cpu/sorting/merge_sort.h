// A stable sort by any comparator: a bottom-up merge sort of positions, which calls the comparator
// on the elements where they lie and moves each element once, at the end.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/body.h"
#include "ir/kernel/cpu/sorts.h"

namespace xjitc {

void EmitMergeSort(CpuKernel& kernel, const SortBody& sort, const MergeSortSchedule& schedule);

}  // namespace xjitc
