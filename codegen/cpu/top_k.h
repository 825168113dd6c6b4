// The CPU kernel for `topk`.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "ir/kernel/body.h"
#include "ir/kernel/cpu/sorts.h"

namespace xjitc {

void EmitTopK(CpuKernel& kernel, const TopKBody& top_k, const TopKSchedule& schedule);

}  // namespace xjitc
