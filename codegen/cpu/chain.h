// The CPU kernel for a chain: each task runs all its kernels on one tile after another. An array
// that only passes between them exists as one tile, in the thread's scratch memory.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

void EmitChain(CpuKernel& kernel, int64_t tiles);

}  // namespace xjitc
