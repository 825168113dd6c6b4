// Scatters whose updates may meet. A thread takes each element of the updates, and then:
//
// - A sum, an integer extreme or a bitwise op is one atomic instruction.
// - Any other combiner of one 32- or 64-bit array runs in a compare-and-swap loop.
// - Otherwise the updates of each target link themselves into a list, and one thread applies them
//   all. No thread ever waits for another. Plain overwrites need no list: the last update wins.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

void EmitScatter(ThreadBlock& block, const ScatterGrid& scatter);

}  // namespace xjitc::gpu
