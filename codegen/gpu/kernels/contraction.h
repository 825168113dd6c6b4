// Matrix products, and convolutions as implicit ones.
//
// A block multiplies two panels in shared memory while the next two arrive in registers. The sums
// then pass through shared memory, so that the epilogue's accesses are whole vectors.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

void EmitProduct(ThreadBlock& block, const ProductGrid& product);
void EmitEpilogue(ThreadBlock& block, const EpilogueGrid& epilogue);

}  // namespace xjitc::gpu
