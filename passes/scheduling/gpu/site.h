// Where a GPU kernel runs: on the whole device, or in one thread block as a part of a larger
// function.

#pragma once

#include "ir/kernel/gpu/schedule.h"
#include "ir/target/target.h"

namespace xjitc::gpu {

// The shared memory that a grid may use if it is to run as a part of a larger function.
inline constexpr int64_t kMaxGridSharedBytes = 24 << 10;

struct Site {
  // About how many threads keep it busy.
  int64_t threads() const { return is_one_block ? kBlockThreads : gpu.most_threads; }
  int64_t shared_bytes() const { return is_one_block ? kMaxGridSharedBytes : gpu.l1_bytes; }
  // A small kernel is better off with so many threads than with vectors.
  int64_t least_threads() const { return std::max<int64_t>(threads() / 16, kBlockThreads); }

  const GpuTarget& gpu;
  bool is_one_block = false;
};

inline int64_t BlocksFor(int64_t threads) { return CeilDiv(threads, kBlockThreads); }

}  // namespace xjitc::gpu
