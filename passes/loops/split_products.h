// A loop often joins several inputs and multiplies them by weights at once, as [x, h] @ w. Split
// into a sum of products, a part of that can leave the loop.
//
// Each function gives `loop` with such products split, if it has any that gain. Flags are by
// `InstId::index` in its body.

#pragma once

#include <optional>
#include <vector>

#include "ir/rewrite/builder.h"

namespace xjitc {

// For a part that is the same on each trip, such as what a sampler is conditioned on.
std::optional<Tensor> SplitOffInvariants(Tensor loop, const std::vector<bool>& is_invariant);

// For a part that can be computed for all trips at once, such as the input of a recurrent cell. No
// result of more than `most_bytes` a trip can.
std::optional<Tensor> SplitOffInputs(Tensor loop, const std::vector<bool>& is_invariant,
                                     const std::vector<bool>& is_batched, int64_t most_bytes);

}  // namespace xjitc
