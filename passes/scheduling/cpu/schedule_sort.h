// Chooses how a CPU sorts, and how it finds the k best.

#pragma once

#include "ir/kernel/body.h"
#include "ir/kernel/cpu/sorts.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

// Nothing, unless the comparator orders by keys.
std::optional<KeyedSortSchedule> ScheduleKeyedSort(const SortBody& sort, const CpuSite& site);
MergeSortSchedule ScheduleMergeSort(const SortBody& sort, const CpuSite& site);
TopKSchedule ScheduleTopK(const TopKBody& top_k, const CpuSite& site);

}  // namespace xjitc
