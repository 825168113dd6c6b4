// The CPU kernel for `sort`.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

// The root of the kernel's computation is the `sort`, and its operands are parameters. The sort is
// always stable. Results must not share memory with operands.
void EmitSortKernel(CpuKernel& kernel);

}  // namespace xjitc
