// The custom call that JAX makes on CPUs for the product of a BCSR matrix with a dense matrix or
// vector. Its operands are the stored values, where each row starts among them, their columns, and
// the dense factor.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

bool IsSparseProduct(const Instruction& instruction);
absl::StatusOr<Tensor> ExpandSparseProduct(Tensor op);

}  // namespace xjitc
