// Gives each GPU instance its GPU, through the visible list.

#pragma once

#include "runtime_stub/cuda/gpu.h"

namespace xjitc_v2::cuda {

// Sets the `ordinal` of each of `gpus` that has a module, and gives a status.
int32_t AssignOrdinals(xjitc_group* group, int device_count, Gpu* gpus);

}  // namespace xjitc_v2::cuda
