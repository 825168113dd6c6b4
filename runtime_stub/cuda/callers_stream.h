// Keeps a run in order with the caller's own work on the GPUs.
//
// Each instance has a stream of its own. Events make all of them start after the caller's stream,
// and that stream go on after all of them. A default stream's handle, which null is too, stands for
// another stream in each context: then that holds for each context where a buffer may be in use.

#pragma once

#include <span>

#include "runtime_stub/cuda/gpu.h"

namespace xjitc_v2::cuda {

// Both run on the caller's thread, and give a status.
int32_t StartAfterCaller(xjitc_group& group, std::span<Gpu> gpus);
int32_t MakeCallerFollow(xjitc_group& group, std::span<Gpu> gpus);

}  // namespace xjitc_v2::cuda
