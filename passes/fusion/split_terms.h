// Cuts the terms of a long sum into parts that are summed first, where a CPU gains from that.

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

// The total of a large table that a product or a reduction makes, as a loss over all pairs is. The
// sums of its rows can join a chain with that, so that the table never exists whole.
std::optional<Tensor> SumRowsFirst(Tensor reduce);

// reduce(concatenate(a, b)) => reduce(a) + reduce(b). A loop over the whole would choose among the
// parts at each term.
std::optional<Tensor> ReduceEachPart(Tensor reduce);

}  // namespace xjitc
