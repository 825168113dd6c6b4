// Runs a placed group on the reference interpreter, with every instance of every module.

#pragma once

#include <functional>
#include <vector>

#include "passes/placement/place_group.h"

namespace xjitc {

// One execution of a callback, or of a custom call that the interpreter does not know.
struct OutsideCall {
  const Instruction& op;
  PlannedCallback function;
  std::vector<Literal> operands;
  std::vector<Literal> initial_results;  // Zeros, or the operands that they alias.
  int32_t replica = 0;
  int32_t partition = 0;
  int32_t replica_count = 1;
  int32_t partition_count = 1;
  Shape operand_shapes;  // A tuple, with their nesting.
};

// Gives arrays of the shapes in `call.function.results`.
using CallbackServer = std::function<absl::StatusOr<std::vector<Literal>>(const OutsideCall& call)>;

// Arguments and results are those of `placed.plan`. It draws as the first run of an instance
// with that `seed` does.
absl::StatusOr<std::vector<Literal>> InterpretGroup(const PlacedGroup& placed,
                                                    const std::vector<Literal>& arguments,
                                                    const CallbackServer& serve = nullptr,
                                                    uint64_t seed = 0);

}  // namespace xjitc
