// The CPU kernel for cumulative sums, products and the like.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

// The root of the kernel's computation is a `reduce-window` that `MatchCumulative` accepts. Its
// arrays are parameters, and its initial values are parameters or constants.
void EmitScanKernel(CpuKernel& kernel);

}  // namespace xjitc
