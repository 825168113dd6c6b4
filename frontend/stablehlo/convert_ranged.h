// The operations that take sizes as operands, where those follow from ranged sizes. Each becomes
// its static form at the bounds, on padded arrays.

#pragma once

#include <optional>

#include "frontend/stablehlo/op.h"

namespace xjitc::stablehlo {

// Nothing unless the last `count` operands of `op` are formulas, and something about it is ranged.
std::optional<Results> ConvertRanged(Op& op, size_t count);

}  // namespace xjitc::stablehlo
