// A complex matrix times a few vectors. Four real dots would each read the whole matrix, and wait
// for memory. These read it once.

#pragma once

#include <array>
#include <optional>

#include "passes/lowering/complex/complex_math.h"

namespace xjitc {

// `sides` are the operands of `op`. Gives nothing for any other dot, or for a convolution.
std::optional<Complex> ExpandThinDot(Tensor op, const std::array<Complex, 2>& sides);

}  // namespace xjitc
