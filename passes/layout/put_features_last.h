// Gives a CPU's convolutions their features last, between transpositions.
//
// Equinox and `lax.conv` put an image's channels before its rows, as PyTorch does. With them last,
// short rows fill the vectors too, and Winograd's method applies. `order-dimensions` then moves the
// channels last in the ops between two convolutions, so that few transpositions remain.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status PutFeaturesLast(Module& module, const PassOptions& options);

// Renumbers a convolution's labels so that `spatial`, `next` and `last` follow each other, as in a
// filter. Gives the transposition that goes with that.
Dims ArrangeAsFilter(Dims& spatial, int64_t& next, int64_t& last);

}  // namespace xjitc
