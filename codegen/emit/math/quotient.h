// Division where the operands are known to be tame.

#pragma once

#include "codegen/emit/value.h"

namespace xjitc {

// On a GPU: 1 / x within an ulp, for an f32 where both are normal.
Value RoughInverse(Value x);

// a / b, for a normal `b` whose inverse is normal too, and a quotient that is finite or NaN. A
// GPU's own division would branch on each element, to find the other cases.
Value TameQuotient(Value a, Value b);

}  // namespace xjitc
