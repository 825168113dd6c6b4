// A batch of large dots whose arrays have the batch last, as `einsum("ikc,jkc->ijc")` leaves them.
// Each dot would use one element of every cache line that it touches, so the arrays are transposed
// on the way in and out.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Stores each such factor with its batch first.
std::optional<Tensor> PutBatchFirst(Tensor dot);
// Stores the dot, with its epilogue, that `transpose` would turn into such a result.
std::optional<Tensor> TransposeAfterProduct(Tensor transpose);

}  // namespace xjitc
