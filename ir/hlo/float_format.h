// How each floating-point type spends its bits, and the conversion between those bits and doubles.

#pragma once

#include <cstdint>

#include "ir/hlo/element_type.h"

namespace xjitc {

struct FloatFormat {
  // Which codes stand for something other than a finite number.
  enum class Specials : uint8_t {
    kIeee,          // The highest exponent holds the infinities and the NaNs.
    kHighestCode,   // The highest magnitude is NaN.
    kNegativeZero,  // The code that -0 would have is the only NaN.
    kNone,
  };

  ElementType type;
  int exponent_bits;
  int mantissa_bits;  // Without the implicit one.
  int bias;
  Specials specials;

  bool has_sign() const { return exponent_bits + mantissa_bits < BitWidth(type); }
  // Without a mantissa there are no subnormal numbers, of which zero is the first.
  bool has_zero() const { return mantissa_bits > 0; }
  bool has_negative_zero() const { return has_sign() && specials != Specials::kNegativeZero; }
  bool has_infinity() const { return specials == Specials::kIeee; }
  // The smallest normal number is 2 to this power.
  int min_exponent() const { return (has_zero() ? 1 : 0) - bias; }
  // The bits of the largest finite number, and that number.
  uint64_t largest_code() const;
  double largest() const;
};

const FloatFormat& FormatOf(ElementType type);

// Exact.
double FloatFromBits(ElementType type, uint64_t bits);
// Rounds to nearest even. What is too large becomes infinity; in a type without one it becomes NaN,
// and in a type without either the largest value. So does a negative number become NaN in a type
// without a sign.
uint64_t FloatToBits(ElementType type, double value);

}  // namespace xjitc
