// Kernels whose points are independent.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

void EmitMap(ThreadBlock& block, const MapGrid& map);
void EmitTranspose(ThreadBlock& block, const TransposeGrid& turn);

}  // namespace xjitc::gpu
