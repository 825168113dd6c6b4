// dot(x, y) => reduce(dot of each part of the terms), where a CPU gains from the parts.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Whether `dot` multiplies an array with its own transpose.
bool IsSymmetric(Tensor dot);

// A small result leaves too few tiles to share among threads, each of which would read the whole of
// a factor.
std::optional<Tensor> SplitSmallResult(Tensor dot);

// In x^T f(x w), as the gradient of a regression is, the two products can then form a chain. Each
// few rows of a large x are still in the cache for the second.
std::optional<Tensor> SplitSecondPass(Tensor dot);

}  // namespace xjitc
