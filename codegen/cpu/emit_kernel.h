// Picks the emitter for each kind of CPU kernel.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/kernel.h"

namespace xjitc {

Value ShouldFork(const CpuTask& task, const Body& body, const ForkTest& test);
void EmitCpuKernel(CpuKernel& kernel, const Body& body, const CpuSchedule& schedule);
void EmitNest(CpuKernel& kernel, const NestSchedule& schedule);

}  // namespace xjitc
