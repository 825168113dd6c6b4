// Prints each kind of schedule. What is off or absent is left out, and so is a nest that has been
// shown.

#pragma once

#include "ir/kernel/kernel.h"
#include "ir/kernel/print/outline.h"

namespace xjitc {

void PrintSchedule(const CpuSchedule& schedule, Outline& out);
void PrintSchedule(const gpu::Schedule& schedule, Outline& out);

}  // namespace xjitc
