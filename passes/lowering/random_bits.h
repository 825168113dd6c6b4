// Counter-based random numbers as element-wise integer ops. The generators are those of Salmon et
// al., "Parallel Random Numbers: As Easy as 1, 2, 3" (2011), and their words are laid out as XLA
// lays them out, so that a seed gives the same values here as there.

#pragma once

#include <array>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Threefry-2x32 with 20 rounds, on u32 arrays or scalars.
std::array<Tensor, 2> Threefry(std::array<Tensor, 2> key, std::array<Tensor, 2> block);

// Adds to a 128-bit number, held as u64[2] with the low half first.
Tensor AdvanceCounter(Tensor counter, int64_t delta);

Tensor DecomposeRngBitGenerator(Tensor op);
Tensor DecomposeRng(Tensor op);

}  // namespace xjitc
