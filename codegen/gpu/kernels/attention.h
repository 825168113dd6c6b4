// Attention on tensor cores, with no scores in memory: see `AttentionGrid`.
//
// Each warp has 16 lines. The sums that `mma` gives lie in its threads just as the next `mma` takes
// its left factor, so the scores go from one product to the other in registers. Every link computes
// what it would by itself: nothing is rescaled, and so nothing rounds differently.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/body.h"

namespace xjitc::gpu {

void EmitAttention(ThreadBlock& block, const ChainBody& chain, const AttentionGrid& grid);

}  // namespace xjitc::gpu
