// Cumulative sums, products and the like.
//
// Along contiguous lines, a warp scans a strip at a time by shuffles and carries its total on.
// Across them, each thread walks down a line of its own. Where that leaves the GPU idle, lines are
// cut into segments: one launch totals each, the totals are scanned in the same way, and the last
// launch starts each segment from the total before it. Elements are always combined in order.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

KernelPlan PlanScan(const Module& module, const Computation& kernel, const Machine& machine);

}  // namespace xjitc::gpu
