// Division inside the math library, where the operands are known to be tame.

#pragma once

#include "codegen/emit/value.h"

namespace xjitc {

// a / b, for a normal `b` whose inverse is normal too, and a quotient that is finite or NaN. A
// GPU's own division would branch on each element, to find the other cases.
Value TameQuotient(Value a, Value b);

}  // namespace xjitc
