// Reductions. A team combines its values by shuffles within a warp, and through shared memory
// between warps. No atomics are involved, so results repeat exactly.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

void EmitReduce(ThreadBlock& block, const ReduceGrid& grid);

}  // namespace xjitc::gpu
