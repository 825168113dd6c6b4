// The batch normalization ops, as reductions and element-wise arithmetic.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

// Takes any of the three.
Tensor DecomposeBatchNorm(Tensor op);

}  // namespace xjitc
