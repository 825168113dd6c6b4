// Writes `cholesky`, `triangular-solve` and JAX's many linear algebra custom calls with the few
// routines of `routines.h`, and ordinary ops that transpose, reverse and unpack around them.

#pragma once

#include "absl/functional/function_ref.h"
#include "ir/calls/routines.h"

namespace xjitc {

// Whether `ExpandLinearAlgebra` knows it.
bool IsLinearAlgebra(const Instruction& instruction);

// Builds the results of a routine, whose operands all have elements. `CallRuntime` is one.
using RoutineBuilder = absl::FunctionRef<Tensors(const RoutineCall& call)>;

// Gives the value of `op`, or an error if its shapes or options do not fit its target.
absl::StatusOr<Tensor> ExpandLinearAlgebra(Tensor op, RoutineBuilder build_routine);

}  // namespace xjitc
