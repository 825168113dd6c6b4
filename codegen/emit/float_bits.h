// The parts of f32 and f64 values, and the operations on them that are exact.
//
// Where a machine has an instruction for one, it serves every lane count, so that a value never
// depends on whether a kernel computed it in a vector or alone.

#pragma once

#include "codegen/emit/emitter.h"

namespace xjitc {

int ExponentBias(ElementType type);  // Of any float type.

// The same bits as an unsigned integer.
Value BitsOf(Value x);
Value SignBit(Value x);  // In its place, among zeros.
Value FlipSign(Value x, Value sign_bit);
Value CopySign(ValueOrNumber magnitude, Value sign);
Value IsNan(Value x);
Value IsFinite(Value x);

Value RoundEven(Value x);
Value RoundAwayFromZero(Value x);
Value Floor(Value x);
Value Ceil(Value x);

// IEEE 754's: NaN if either is, and -0 is less than +0.
Value Maximum(Value a, ValueOrNumber b);
Value Minimum(Value a, ValueOrNumber b);

// A product rounded to a whole number, which must be below 2^22 for f32 and 2^51 for f64.
struct RoundedProduct {
  RoundedProduct(Value x, double factor);
  // 2^number, for a number from minus the bias, which gives 0, up to the bias.
  Value PowerOfTwo() const;
  // An integer that agrees with the number in its low seven bits.
  Value LowBits() const;

  Value shifted;  // With a constant added that leaves no room for a fraction.
  Value number;
};

// x 2^n, for a whole float n whose magnitude is at most twice the bias, less two.
Value Ldexp(Value x, Value n);

// x = mantissa 2^exponent, with the mantissa in [0.75, 1.5). So that a logarithm needs no special
// cases, the exponent of 0 is -inf and that of inf is inf, and it is NaN unless x >= 0.
struct FloatParts {
  Value mantissa;
  Value exponent;
};
FloatParts Frexp(Value x);

}  // namespace xjitc
