// A recurrent cell often joins its input to its state, and multiplies both at once: [x, h] @ w.
// As two products, the one of the input can be done for all trips before the loop.

#pragma once

#include <optional>
#include <vector>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Gives `loop` with such products split, if it has any that gain. The flags are by `InstId::index`
// in its body, and `is_batched` marks what could be computed for all trips at once. No result
// of more than `most_bytes` a trip can be.
std::optional<Tensor> SplitProducts(Tensor loop, const std::vector<bool>& is_invariant,
                                    const std::vector<bool>& is_batched, int64_t most_bytes);

}  // namespace xjitc
