// Two small recurrences that JAX leaves to CUDA kernels, as loops of ordinary ops.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

// The order of `size` rows after each row i has been swapped with row `pivots[i]`, from 0.
Tensor PivotsToPermutation(Tensor pivots, int64_t size);

// The upper Cholesky factor of r^T r + w w^T, for a real upper triangular `r`.
Tensor UpdateCholesky(Tensor r, Tensor w);

}  // namespace xjitc
