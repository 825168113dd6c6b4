// The CPU kernel for a chain: each task runs all its links on one tile after another.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/body.h"
#include "ir/kernel/cpu/schedule.h"

namespace xjitc {

// Those that are arrays of the chain's own caller.
Pointers OperandsOfLink(const CpuTask& task, const ChainBody& chain, int64_t link);

void EmitChain(CpuKernel& kernel, const ChainBody& chain, const ChainSchedule& schedule);

}  // namespace xjitc
