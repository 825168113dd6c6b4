// Runs several small steps, whole loops and branches among them, in one thread block, with a
// barrier after each. The steps of a `kThreads` run in each thread instead, on its own arrays.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "codegen/host/device.h"

namespace xjitc::gpu {

// Where in the arena a launch that pauses saves its state. See `pausing_steps.h`.
inline int64_t SavedStateOffset(const BufferPlan& plan) {
  return RoundUp(plan.arena_bytes, kBufferAlignment);
}

// The block's operands are the arena, the constants, and then the launch's `callers_buffers`.
// `constant_offset` says where an entry of the program's data lies among those constants.
void EmitStepsInBlock(const DeviceSetup& setup, ThreadBlock& block, const Step& step,
                      absl::FunctionRef<int64_t(int64_t number)> constant_offset);

}  // namespace xjitc::gpu
