// Linear algebra in the reference interpreter. It shares `expand.h` with compiled code, but none of
// the arithmetic: see `reference.h`.

#pragma once

#include <vector>

#include "ir/hlo/instruction.h"

namespace xjitc {

// Whether it is an op that `IsLinearAlgebra` knows, or a call of one of the runtime's routines.
bool CanEvaluateLinearAlgebra(const Instruction& instruction);

absl::StatusOr<Literal> EvaluateLinearAlgebra(const Instruction& instruction,
                                              const std::vector<Literal>& operands);

}  // namespace xjitc
