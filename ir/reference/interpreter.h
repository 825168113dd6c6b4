// The reference interpreter: slow, plain, and sharing no arithmetic with the code generator.

#pragma once

#include <vector>

#include "ir/hlo/module.h"
#include "ir/reference/environment.h"

namespace xjitc {

// Runs the entry computation. Arguments and results are flat: tuples depth first, tokens left out.
// Without an environment the module is replica 0 of partition 0, and cannot reach outside.
absl::StatusOr<std::vector<Literal>> Interpret(const Module& module,
                                               const std::vector<Literal>& arguments,
                                               Environment* environment = nullptr);

// The value of one instruction that has no effect.
absl::StatusOr<Literal> Evaluate(const Module& module, const Instruction& instruction,
                                 const std::vector<Literal>& operands);

// Applies `function`, which maps scalars to a scalar, at each index of `arrays`, as `map` does.
absl::StatusOr<Literal> MapElements(const Module& module, ComputationId function,
                                    const std::vector<Literal>& arrays);

}  // namespace xjitc
