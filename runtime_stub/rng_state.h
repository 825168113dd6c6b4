// Where the 128-bit counter behind `rng` starts in each run. The interpreter starts there too.
//
// Draws advance the low half. The high half picks the sequence, so a run need not hand a counter
// back, which on a GPU would mean waiting for it.

#pragma once

#include <cstdint>

namespace xjitc_v2 {

struct RngState {
  uint64_t low = 0x7012395;  // As in XLA.
  uint64_t high = 0;
};

// The finalizer of SplitMix64: a permutation that leaves 0 alone, and sends neighbours far apart.
constexpr uint64_t Scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

// For one instance of the module that has `stream`, after `run_count` earlier runs.
constexpr RngState RngStateOf(uint64_t seed, uint64_t stream, uint64_t instance,
                              uint64_t run_count) {
  return {.high = Scramble(Scramble(seed) + (stream << 32 | instance)) + run_count};
}

}  // namespace xjitc_v2
