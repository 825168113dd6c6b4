// Cumulative sums, products and the like.
//
// Along contiguous lines, a warp scans a strip at a time by shuffles and carries its total on.
// Across them, each thread walks down a line of its own. Elements are always combined in order.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/body.h"
#include "ir/kernel/gpu/line_grids.h"

namespace xjitc::gpu {

void EmitScan(ThreadBlock& block, const ScanBody& scan, const ScanGrid& level);

}  // namespace xjitc::gpu
