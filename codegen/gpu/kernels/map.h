// Kernels whose points are independent.
//
// Threads follow the stores, a vector each. Where a load runs along another axis than the stores,
// a block takes a square tile through shared memory, so that both are coalesced.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

// For a normalized nest without reduced axes, no two of whose points write one element.
Grid MapGrid(const Nest& nest, const Machine& machine);

}  // namespace xjitc::gpu
