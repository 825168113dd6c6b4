// Runs small steps in the launch of a larger kernel: see `Step::riders_wait`.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/program/program.h"

namespace xjitc::gpu {

int64_t BlockCountWithRiders(const Step& step, const Grid& grid);

// `grid` is the one launch of the step's kernel, whose arrays `block` has. `arrays` has the
// operands and then the results of each rider.
void EmitWithRiders(ThreadBlock& block, const PlacedModule& module, const Step& step,
                    const Grid& grid, const Pointers& arrays);

}  // namespace xjitc::gpu
