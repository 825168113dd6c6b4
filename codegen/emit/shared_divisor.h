// Division of many numbers by one, without the divider.
//
// With r = 1 / d rounded to nearest, q = x r is nearly the quotient, and one step with the exact
// remainder rounds it correctly (Brisebarre, Muller and Raina, 2004). So the result has the bits of
// x / d, and a value may be computed either way.

#pragma once

#include "codegen/emit/emitter.h"
#include "ir/kernel/nest.h"

namespace xjitc {

// Whether that is quicker for `division`, a node of `nest` whose dividend is `x`.
bool PaysToShareDivisor(const Nest& nest, const Node& division, int vector_axis, Value x);

// x / d, for f32 or f64 and a scalar `d` that stays the same for a while.
Value DivideByShared(Value x, Value d);

}  // namespace xjitc
