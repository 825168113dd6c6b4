// Sums over a batch before accumulating, not after.
//
// Under `vmap(grad(f))`, and under `grad(vmap(f))` where `f` has a gradient rule of its own as
// Diffrax's solvers do, each member of the batch gets its own copy of the gradient of the weights.
// A loop adds an outer product to each copy on every trip, and the copies are summed at the end:
//
//   sum_b (x[1, b] * y[1, b] + x[2, b] * y[2, b] + ...)
//
// Here each term is summed over the batch at once, which is one matrix product, and the loop holds
// one copy. That reorders a sum of products, as a dot may. It applies only where all the terms are
// such products or zero, and nothing else reads the copies.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status SumProductsEarly(Module& module, const PassOptions& options);

}  // namespace xjitc
