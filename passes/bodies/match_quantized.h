// Sees a side of a product as integers that are dequantized.

#pragma once

#include <optional>

#include "ir/kernel/cpu/panels.h"

namespace xjitc {

// Its zero and its scale may not depend on `shared`, and no step but those two may round.
std::optional<QuantizedFactor> MatchQuantized(const Nest& nest, NodeId factor, AxisSet shared);

}  // namespace xjitc
