// Cholesky, LU and triangular solves of any size as loops of whole-array ops, for a device that
// cannot call the runtime. Masks keep the shapes the same in each step, so the code does not grow
// with the matrix.

#pragma once

#include <optional>

#include "ir/calls/routines.h"

namespace xjitc {

// The results of `call`, if it is one of those three.
std::optional<Tensors> LoopRoutine(const RoutineCall& call);

}  // namespace xjitc
