// Gives each block of memory an offset in one arena.
//
// Blocks whose lives do not overlap may share bytes: in a -> b -> c, c can reuse a. Optimal packing
// is NP-hard, so we place the largest first, each in the lowest gap that fits.

#pragma once

#include <cstdint>
#include <span>

namespace xjitc {

struct ArenaBlock {
  int64_t size_bytes = 0;
  int64_t begin = 0;  // It is needed from `begin` to `end`, both included.
  int64_t end = 0;
  bool is_swapped = false;  // It trades places with another, to which it should stay aligned.
  int64_t offset = 0;
};

// Sets the offsets, to multiples of `kBufferAlignment`, and gives the arena's size. A block may
// grow by a line of the cache, to stagger those after it.
int64_t PackArena(std::span<ArenaBlock> blocks);

}  // namespace xjitc
