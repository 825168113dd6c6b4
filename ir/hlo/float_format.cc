#include "ir/hlo/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/support/error.h"

namespace xjitc {
namespace {

using enum FloatFormat::Specials;

// clang-format off
constexpr FloatFormat kFormats[] = {
//   Type            Exponent  Mantissa  Bias  Specials
    {kF32,           8,        23,       127,  kIeee},
    {kF64,           11,       52,       1023, kIeee},
    {kBF16,          8,        7,        127,  kIeee},
    {kF16,           5,        10,       15,   kIeee},
    {kF8E3M4,        3,        4,        3,    kIeee},
    {kF8E4M3,        4,        3,        7,    kIeee},
    {kF8E4M3B11FNUZ, 4,        3,        11,   kNegativeZero},
    {kF8E4M3FN,      4,        3,        7,    kHighestCode},
    {kF8E4M3FNUZ,    4,        3,        8,    kNegativeZero},
    {kF8E5M2,        5,        2,        15,   kIeee},
    {kF8E5M2FNUZ,    5,        2,        16,   kNegativeZero},
    {kF8E5M3FNU,     5,        3,        15,   kHighestCode},
    {kF8E8M0FNU,     8,        0,        127,  kHighestCode},
    {kF6E2M3FN,      2,        3,        1,    kNone},
    {kF6E3M2FN,      3,        2,        3,    kNone},
    {kF4E2M1FN,      2,        1,        1,    kNone},
};
// clang-format on

uint64_t ImplicitBit(const FloatFormat& format) { return uint64_t{1} << format.mantissa_bits; }
// The first bit above the magnitude. It is the sign, in a format that has one.
uint64_t SignBit(const FloatFormat& format) { return ImplicitBit(format) << format.exponent_bits; }

// Of a finite code without its sign.
double Decode(const FloatFormat& format, uint64_t code) {
  int exponent = static_cast<int>(code >> format.mantissa_bits) - format.bias;
  uint64_t significand = code % ImplicitBit(format);
  if (exponent >= format.min_exponent()) significand += ImplicitBit(format);
  return std::ldexp(static_cast<double>(significand),
                    std::max(exponent, format.min_exponent()) - format.mantissa_bits);
}

// The nearest code, as if the exponent had no upper limit. A significand that rounds up to the next
// power of two carries into the exponent.
uint64_t Encode(const FloatFormat& format, double magnitude) {
  if (std::isinf(magnitude)) return UINT64_MAX;
  int exponent = std::max(std::ilogb(magnitude), format.min_exponent());
  int64_t significand = std::llrint(std::ldexp(magnitude, format.mantissa_bits - exponent));
  int64_t below = (exponent + format.bias - 1) * static_cast<int64_t>(ImplicitBit(format));
  return std::max<int64_t>(below + significand, 0);
}

uint64_t NanCode(const FloatFormat& format, uint64_t sign) {
  switch (format.specials) {
    case kIeee:
      return sign | (format.largest_code() + 1) | ImplicitBit(format) / 2;
    case kHighestCode:
      return sign | (format.largest_code() + 1);
    case kNegativeZero:
      return SignBit(format);
    case kNone:
      break;
  }
  return sign ^ SignBit(format);  // XLA gives a zero of the other sign.
}

}  // namespace

uint64_t FloatFormat::largest_code() const {
  uint64_t special_count = specials == kIeee          ? ImplicitBit(*this)
                           : specials == kHighestCode ? 1
                                                      : 0;
  return SignBit(*this) - 1 - special_count;
}

double FloatFormat::largest() const { return Decode(*this, largest_code()); }

const FloatFormat& FormatOf(ElementType type) {
  const FloatFormat* format = std::ranges::find(kFormats, type, &FloatFormat::type);
  if (format == std::end(kFormats)) Bug("%s is not a float type", Spelling(type));
  return *format;
}

int MantissaBits(ElementType type) { return FormatOf(type).mantissa_bits; }

double FloatFromBits(ElementType type, uint64_t bits) {
  if (type == kF64) return std::bit_cast<double>(bits);
  if (type == kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const FloatFormat& format = FormatOf(type);
  if (format.specials == kNegativeZero && bits == SignBit(format)) return -kNan;
  uint64_t code = bits % SignBit(format);
  double magnitude = kNan;
  if (code <= format.largest_code()) magnitude = Decode(format, code);
  if (code == format.largest_code() + 1 && format.has_infinity()) magnitude = kInfinity;
  return (bits & SignBit(format)) != 0 ? -magnitude : magnitude;
}

uint64_t FloatToBits(ElementType type, double value) {
  if (type == kF64) return std::bit_cast<uint64_t>(value);
  if (type == kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const FloatFormat& format = FormatOf(type);
  uint64_t sign = format.has_sign() && std::signbit(value) ? SignBit(format) : 0;
  if (std::isnan(value) || (value < 0 && !format.has_sign()) ||
      (value == 0 && !format.has_zero())) {
    return NanCode(format, sign);
  }
  uint64_t code = Encode(format, std::abs(value));
  if (code == 0 && !format.has_negative_zero()) return 0;
  if (code <= format.largest_code()) return sign | code;
  if (format.has_infinity()) return sign | (format.largest_code() + 1);
  return format.specials == kNone ? sign | format.largest_code() : NanCode(format, sign);
}

}  // namespace xjitc
