// Turns relatives of the plain 3x3 convolution into that, which a CPU runs by Winograd's method.
// Both rules expect `PadInput` to have run.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// A 3x3x3 window gives a sum, with a term for each of its planes.
std::optional<Tensor> SumOverPlanes(Tensor op);

// A window that is dilated by d never mixes pixels whose positions differ modulo d. Each such class
// of them becomes an image of the batch.
std::optional<Tensor> BatchDilatedPixels(Tensor op);

}  // namespace xjitc
