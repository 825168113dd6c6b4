// Tall arrays with a few columns, such as points, features or classes. One row would leave most of
// a register empty, and a column takes shuffles to read and to write. So the lanes hold several
// whole rows, just as those lie in memory. What depends on the column alone stays in registers.

#pragma once

#include <optional>

#include "ir/kernel/cpu/loops.h"
#include "ir/target/target.h"

namespace xjitc {

// For a map, or a reduction down the columns or of everything. Its `cycles` compare with those of
// `ScheduleLoops`.
std::optional<LoopSchedule> ScheduleShortRows(const Nest& nest, const CpuTarget& target);

}  // namespace xjitc
