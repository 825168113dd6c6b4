// The CPU kernel for cumulative sums, products and the like.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"

namespace xjitc {

void EmitScan(CpuKernel& kernel, const ScanBody& scan, const ScanSchedule& schedule);

}  // namespace xjitc
