// Matrix products, and convolutions as implicit ones.
//
// A block computes one tile of the result. It multiplies two panels in shared memory while the next
// two arrive in registers, on tensor cores if the factors are f16, bf16 or s8. The sums then pass
// through shared memory, so that the epilogue's accesses are whole vectors. A long sum with few
// tiles is split over blocks, and a second launch adds the parts in a fixed order.

#pragma once

#include "codegen/gpu/kernel_plan.h"
#include "passes/nest/contraction.h"

namespace xjitc::gpu {

KernelPlan PlanContraction(const Nest& nest, const Contraction& contraction,
                           const Machine& machine);

}  // namespace xjitc::gpu
