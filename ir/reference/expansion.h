// Evaluates an instruction by the ops that a function builds in its place.

#pragma once

#include "absl/functional/function_ref.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// `instruction` calls no computation. `expand` sees its operands as constants.
absl::StatusOr<Literal> EvaluateExpansion(
    const Instruction& instruction, const std::vector<Literal>& operands,
    absl::FunctionRef<absl::StatusOr<Tensor>(Tensor op)> expand);

}  // namespace xjitc
