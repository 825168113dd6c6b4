// The CPU kernel for a sort by keys: they become records, which a network sorts.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/body.h"
#include "ir/kernel/cpu/sorts.h"

namespace xjitc {

// Results must not share memory with operands.
void EmitKeyedSort(CpuKernel& kernel, const SortBody& sort, const KeyedSortSchedule& schedule);

}  // namespace xjitc
