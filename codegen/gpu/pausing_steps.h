// Lets a launch that runs whole loops stop between two trips, and a later launch go on from there.
//
// A GPU that drives a display has a watchdog, which ends a kernel after a few seconds and leaves
// the process unable to use CUDA. There a launch pauses once it has run a fixed number of steps: it
// saves its shared memory and its counts of trips, and skips all that is left. The next launch
// restores them, and skips all that comes before the loop where that one paused. So control flow
// stays structured, and the same in all threads.

#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/gpu/thread_block.h"
#include "ir/program/buffer_plan.h"

namespace xjitc::gpu {

// The launch's argument is one of these, or else the s64 that a paused launch has left at the start
// of its saved state. One that has reached the end leaves `kFromTheStart` there.
inline constexpr int64_t kNeverPause = -1;
inline constexpr int64_t kFromTheStart = 0;

int64_t SavedStateBytes(Steps steps, int64_t shared_bytes);

struct PausingSetup {
  ThreadBlock& block;
  int64_t steps_per_launch;
  Pointer saved;   // In global memory, of `SavedStateBytes`.
  Pointer shared;  // The values that pass between steps, in whole vectors.
  int64_t shared_bytes;
  absl::FunctionRef<void(Steps)> emit_steps;  // That hold no loop.
  absl::FunctionRef<Value(BufferId, ElementType)> read_scalar;
};

void EmitPausingSteps(const PausingSetup& setup, Steps steps);

}  // namespace xjitc::gpu
