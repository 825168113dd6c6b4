// Lowers ops on arrays with dynamic dimensions to ops on padded ones. An op that would see elements
// past a size gets neutral ones instead.

#pragma once

#include <optional>

#include "ir/definitions/padded_arrays.h"

namespace xjitc {

// A rewrite rule that moves `set-dimension-size` from the operands of `op` to its results. It keeps
// an op that cannot take such operands.
std::optional<Tensor> PushSizesDown(Tensor op);

}  // namespace xjitc
