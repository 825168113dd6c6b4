// The CPU kernel for `topk`.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

// The root of the kernel's computation is the `topk`, and its operand is a parameter.
void EmitTopKKernel(CpuKernel& kernel);

}  // namespace xjitc
