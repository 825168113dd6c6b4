// Where lanes hold the terms of a sum, folding them leaves most of a register idle, and so does all
// that follows the sum. Short rows are better folded and finished several at a time.

#pragma once

#include "ir/kernel/cpu/loops.h"

namespace xjitc {

// Gives `schedule` a result axis, if that saves enough of the nest's `cost`. Gives the saving, in
// instructions too.
double PlanRowsTogether(const Nest& nest, double cost, LoopSchedule& schedule);

}  // namespace xjitc
