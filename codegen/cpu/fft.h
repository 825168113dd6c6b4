// The CPU kernel for Fourier transforms.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

// `MatchFftKernel` accepts the kernel's computation.
void EmitFftKernel(CpuKernel& kernel);

}  // namespace xjitc
