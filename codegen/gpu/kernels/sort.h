// Sort and top-k, as bitonic networks.
//
// An item is the operands that the order looks at, and its position in the input. Positions break
// ties, which makes the sort stable, and at the end they fetch the results. Whatever a comparator
// does, a network only swaps, so the result is always a permutation.
//
// A block sorts a tile in shared memory. Longer lines are merged through temporaries, with a launch
// for each distance beyond a tile. Every exchange moves the earlier item down, so a line of any
// length acts as if padded with items that come last. For a top-k, merges drop all but the best.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

// The root of `kernel` is a `sort` or `topk`. Results must not share memory with operands.
KernelPlan PlanSort(const Module& module, const Computation& kernel);

}  // namespace xjitc::gpu
