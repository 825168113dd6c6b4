// What every thread block has in common, so that any kernel can also run as a part of another.

#pragma once

#include "ir/hlo/attrs.h"
#include "ir/hlo/element_type.h"
#include "runtime_stub/cuda/abi.h"

namespace xjitc::gpu {

inline constexpr int kBlockThreads = XJITC_GPU_BLOCK_THREADS;
inline constexpr int kWarpThreads = 32;
inline constexpr int kVectorBytes = XJITC_GPU_ALIGNMENT;  // The widest access.

// A module has so many words in which blocks count their arrivals, to tell which is the last. Each
// is zero between launches. The last is for the steps that ride with a kernel.
inline constexpr int kCounterCount = 1024;

inline constexpr ReducePrecisionAttrs kTf32Format = {8, 10};

// An unsigned type for numbers up to `count`, with room to overshoot.
inline ElementType CounterType(int64_t count) { return count < (int64_t{1} << 31) ? kU32 : kU64; }

}  // namespace xjitc::gpu
