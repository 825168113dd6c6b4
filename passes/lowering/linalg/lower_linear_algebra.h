// Replaces `cholesky`, `triangular-solve` and JAX's linear algebra custom calls.
//
// Small factorizations and solves become straight-line arithmetic. Larger ones call the runtime on
// a CPU; on a GPU, Cholesky and triangular solves become loops and dots.
//
// Expects static shapes. What it builds may be complex, empty or hold tuples.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status LowerLinearAlgebra(Module& module, const PassOptions& options);

// Whether it is a linear algebra custom call that needs a CPU.
bool IsHostLinearAlgebra(const Instruction& instruction);

}  // namespace xjitc
