// Picks the emitter for each kind of grid, and runs whole kernels inside one thread block.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/kernel.h"

namespace xjitc::gpu {

// `grid` is part of a schedule for `body`.
void EmitGrid(ThreadBlock& block, const Body& body, const Grid& grid);

// `block` has the kernel's operands and results. All its threads see the results afterwards.
void EmitInOneBlock(ThreadBlock block, const Body& body, const Schedule& schedule);

}  // namespace xjitc::gpu
