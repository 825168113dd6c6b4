// The reference interpreter: slow, plain, and sharing no arithmetic with the code generator.

#pragma once

#include <vector>

#include "ir/module.h"

namespace xjitc {

// Runs the entry computation. Arguments and results are flat: tuples depth first, tokens left out.
absl::StatusOr<std::vector<Literal>> Interpret(const Module& module,
                                               const std::vector<Literal>& arguments);

// The value of one instruction that has no effect.
absl::StatusOr<Literal> Evaluate(const Module& module, const Instruction& instruction,
                                 const std::vector<Literal>& operands);

}  // namespace xjitc
