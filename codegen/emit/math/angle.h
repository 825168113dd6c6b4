// Takes whole quarter turns out of an angle, without losing what is left to cancellation.

#pragma once

#include "codegen/emit/math/polynomial.h"

namespace xjitc {

// The angle is `quarter_turns` pi/2 + `rest`, up to whole turns.
struct ReducedAngle {
  Value quarter_turns;  // An unsigned integer as wide as the angle.
  Value rest;           // At most 0.79 in magnitude.
};

// The largest angle that `ReduceAngle` takes.
double LargestSimpleAngle(Value x);
// `x` is not negative.
ReducedAngle ReduceAngle(Value x);
// `x` is a scalar f64, finite and at least 2^16.
ReducedAngle ReduceHugeAngle(Value x);

}  // namespace xjitc
