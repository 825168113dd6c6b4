// Numbers with twice the precision of their type, as an unevaluated sum of two floats (Dekker,
// 1971).

#pragma once

#include "codegen/emit/math/polynomial.h"

namespace xjitc {

struct DoubleWord {
  Value high;
  Value low;
};

// A constant in two parts.
struct SplitConstant {
  ByPrecision<double> high;
  ByPrecision<double> low;
};

// The high part is short enough that its product with any exponent is exact.
inline constexpr SplitConstant kLn2 = {.high = {0x1.62e4p-1, 0x1.62e42fefa38p-1},
                                       .low = {0x1.7f7d1cp-20, 0x1.ef35793c7673p-45}};
inline constexpr SplitConstant kHalfPi = {.high = {0x1.921fb6p+0, 0x1.921fb54442d18p+0},
                                          .low = {-0x1.777a5cp-25, 0x1.1a62633145c07p-54}};

// `large` is zero, or at least as large as `small`.
DoubleWord ExactSum(ValueOrNumber large, Value small);
DoubleWord ExactProduct(Value a, Value b);
// c - a b with the product's rounding error taken in, for a `c` that is close to the product.
Value Residual(Value c, Value a, Value b);
DoubleWord operator*(const DoubleWord& a, Value b);
DoubleWord operator*(const DoubleWord& a, const DoubleWord& b);

// The functions that a power is made of. `x` is not negative. The logarithm's low part is NaN where
// its high part is not finite, and the exponential ignores it there.
DoubleWord PreciseLog(Value x);
Value PreciseExp(const DoubleWord& x);

}  // namespace xjitc
