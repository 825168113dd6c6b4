// Works out the shape of an instruction from its operands and attributes, and checks them.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// The shape that `instruction` must have in `computation`, which holds its operands. What they
// leave open is taken from `instruction.shape`: the sizes of a broadcast, the type of a convert or
// a dot. `instruction.shape` is the empty tuple where nothing is declared.
absl::StatusOr<Shape> InferShape(const Module& module, const Computation& computation,
                                 const Instruction& instruction);

}  // namespace xjitc
