// Runs a whole kernel inside one thread block, as a part of a larger function.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

Machine OneBlockOf(Machine machine);

// What a plan for one block may take of shared memory, its temporaries included. The rest is for
// the values that pass between kernels.
inline constexpr int64_t kOneBlockPlanBytes = 28 << 10;

// Whether `plan` keeps to that.
bool FitsInOneBlock(const KernelPlan& plan);

// `block` has the kernel's operands and results. All its threads see the results afterwards.
void EmitInOneBlock(const KernelPlan& plan, ThreadBlock block);

}  // namespace xjitc::gpu
