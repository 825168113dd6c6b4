// dot(softmax(x), v) => dot(e, v) / sum(e), where e = exp(x - max(x)). That spares a CPU a division
// for each score of an attention, and a pass over them all.
//
// The weights e are up to n times those of the softmax. Where v is so large that a sum could then
// overflow, they are scaled down by a power of two.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

std::optional<Tensor> DivideAfterProduct(Tensor dot);

// exp(x - max(x)) => exp(min(x - max(x), 0)). The kernel, which only loads the maximum, then knows
// that nothing overflows.
std::optional<Tensor> BoundExponent(Tensor exp);

}  // namespace xjitc
