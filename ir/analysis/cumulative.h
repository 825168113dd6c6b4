// Recognizes cumulative sums, products and maxima. JAX writes them as a `reduce-window` whose
// window is as long as the dimension and padded on one side, which is quadratic work if taken at
// its word.

#pragma once

#include <optional>

#include "ir/hlo/module.h"

namespace xjitc {

// Result element i along `dimension` combines the initial value with elements 0 to i of the
// operands, or if `reverse` with elements i to the last.
struct Cumulative {
  int64_t dimension = 0;
  bool reverse = false;
};

// `instruction` belongs to `computation`, and may have any opcode.
std::optional<Cumulative> MatchCumulative(const Computation& computation,
                                          const Instruction& instruction);

}  // namespace xjitc
