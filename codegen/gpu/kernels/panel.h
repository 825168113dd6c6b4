// Takes one factor of a tiled matrix product from the operands to shared memory.
//
// A panel's elements are whatever the nest computes there, so a convolution's windows and padding,
// and any fused producer, need no code of their own.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

inline Value OffsetInPanel(const Panel& panel, Value row, Value step) {
  return panel.lies_along ? row * panel.pitch() + step : step * panel.pitch() + row;
}

// This thread's share of the panel that starts at `first_row` and `first_step`, with zeros outside
// the factor. `at` has the batch bound.
Values FetchPanel(const Panel& panel, const ThreadBlock& block, const NestEvaluator& at,
                  Value first_row, Value first_step);
void StashPanel(const Panel& panel, const ThreadBlock& block, const Values& share, Pointer memory);

}  // namespace xjitc::gpu
