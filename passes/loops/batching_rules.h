// Gives an op a new leading dimension, so that it computes many cases at once, as `jax.vmap` does.

#pragma once

#include <vector>

#include "ir/rewrite/builder.h"

namespace xjitc {

// `varies` says which operands differ from case to case.
bool HasBatchingRule(const Instruction& op, const std::vector<bool>& varies);

struct BatchOperand {
  Tensor value;
  bool varies = false;  // If so, `value` has the leading dimension.
};

// The results of `op` for `count` cases, stacked.
Tensor Batch(const Instruction& op, const std::vector<BatchOperand>& operands, int64_t count);

}  // namespace xjitc
