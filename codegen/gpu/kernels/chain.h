// Chains of kernels, such as softmax and the norms. A block takes one tile, which is a few rows,
// through them all, and keeps what passes between them in shared memory where that fits.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

KernelPlan PlanChain(const Module& module, const Computation& chain, int64_t tiles,
                     const Machine& machine);

}  // namespace xjitc::gpu
