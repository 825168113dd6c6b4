// The CPU kernel for maps, reductions, updates and scatters: vector loops over a nest.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/cpu/loops.h"

namespace xjitc {

void EmitLoops(CpuKernel& kernel, const Loops& loops);

}  // namespace xjitc
