// Small factorizations and solves as straight-line arithmetic on single elements, each of which is
// a vector over the batch. They fuse with the ops around them, and cost no call.

#pragma once

#include <optional>

#include "ir/calls/routines.h"

namespace xjitc {

// The results of `call`, if it is small enough.
std::optional<Tensors> UnrollRoutine(const RoutineCall& call);

// |re| + |im|: the measure by which LAPACK picks pivots.
Tensor PivotSize(Tensor x);

}  // namespace xjitc
