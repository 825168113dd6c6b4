// Reductions, and all else that loops over reduced axes without being a tiled matrix product.
//
// A team of threads works on each result. Where the data runs along a reduced axis, a team is
// neighbouring threads (a row reduction); otherwise neighbours take neighbouring results (a column
// reduction). A team combines its values by shuffles within a warp, and through shared memory
// between warps. A long reduction with few results is split over blocks, and a second launch
// combines their parts. No atomics are involved, so results repeat exactly.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

inline constexpr int64_t kMaxReduceSharedBytes = 16 << 10;

// For a normalized nest with reduced axes. On one block it takes no temporaries.
KernelPlan PlanReduce(const Nest& nest, const Machine& machine);

}  // namespace xjitc::gpu
