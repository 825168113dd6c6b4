// Sort and top-k of long lines, a byte of the keys at a time: see `RadixGrid`.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/body.h"

namespace xjitc::gpu {

// `body` is a sort or a top-k. Results must not share memory with operands.
void EmitRadixStage(ThreadBlock& block, const Body& body, const RadixGrid& radix);

}  // namespace xjitc::gpu
