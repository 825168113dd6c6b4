// dot(f(transpose(s)), v) => transpose(dot(f(s), v)), where s is a product and f works row by row.
//
// JAX maps a grouped attention over the heads that share their keys, and puts that dimension first
// in the softmax alone. The three parts form a chain only if they have their rows in one order.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

std::optional<Tensor> KeepScoreOrder(Tensor dot);

}  // namespace xjitc
