// HLO's integer ops that differ from the machine's: each is defined for all operands.

#pragma once

#include "codegen/emit/value.h"

namespace xjitc {

// Both operands have one type, of 8 bits or more, and one lane count.

// x / 0 is all ones and x % 0 is x. The lowest value over -1 wraps.
Value DivideIntegers(Value a, Value b);
Value IntegerRemainder(Value a, Value b);
// A negative exponent gives 0, except on 1 and -1.
Value IntegerPower(Value base, Value exponent);
// The top half of the whole product.
Value MultiplyHigh(Value a, Value b);

// Counts are unsigned, and may pass the width.
Value ShiftLeft(Value x, Value count);
Value ShiftRightLogical(Value x, Value count);
Value ShiftRightArithmetic(Value x, Value count);

}  // namespace xjitc
