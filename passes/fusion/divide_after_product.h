// dot(softmax(x), v) => dot(e, v) / sum(e), where e = exp(x - max(x)). That spares a CPU a division
// for each score of an attention, and a pass over them all.
//
// The weights e are up to n times those of the softmax, so v is scaled down by a power of two that
// is at least n. No sum then overflows unless the plain one could, and what underflows is within
// what flushing n terms could lose.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

std::optional<Tensor> DivideAfterProduct(Tensor dot);

}  // namespace xjitc
