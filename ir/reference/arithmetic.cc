#include "ir/reference/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <numbers>
#include "ir/hlo/float_format.h"
#include "llvm/Support/MathExtras.h"

namespace xjitc::interpreter {
namespace {

// Complex functions work in a wider type, whose range keeps their intermediate values finite.
using WideComplex = std::complex<long double>;

// Holds every value of every integer type.
__extension__ using Integer = __int128;

uint64_t IntegerPower(Integer base, Integer exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  uint64_t result = 1;
  for (auto square = static_cast<uint64_t>(base); exponent != 0; exponent /= 2, square *= square) {
    if (exponent % 2 != 0) result *= square;
  }
  return result;
}

// The low bits of the result. Pred counts as an unsigned type of one bit that saturates.
uint64_t IntegerArithmetic(Opcode opcode, const Format& format, Element x, Element y) {
  bool is_signed = format.kind == TypeKind::kSigned;
  Integer a = is_signed ? Integer{format.AsInteger(x)} : Integer{x.bits};
  Integer b = is_signed ? Integer{format.AsInteger(y)} : Integer{y.bits};
  int width = format.width;
  auto count = static_cast<int>(y.bits < width ? y.bits : width);
  // clang-format off
  switch (opcode) {
    case kAbs:       return a < 0 ? -a : a;
    case kNegate:    return -a;
    case kSign:      return (a > 0) - (a < 0);
    case kAdd:       return a + b;
    case kSubtract:  return a - b;
    case kMultiply:  return x.bits * y.bits;
    case kDivide:    return b == 0 ? -1 : a / b;
    case kRemainder: return b == 0 ? a : a % b;
    case kMaximum:   return a > b ? a : b;
    case kMinimum:   return a < b ? a : b;
    case kPower:     return IntegerPower(a, b);
    case kMulhi:     return static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b) >> width;
    case kAnd:       return a & b;
    case kOr:        return a | b;
    case kXor:       return a ^ b;
    case kNot:       return format.kind == TypeKind::kPred ? a ^ 1 : ~a;
    case kClz:       return std::countl_zero(x.bits) - (64 - width);
    case kPopcnt:    return std::popcount(x.bits);
    case kShiftLeft:            return __uint128_t{x.bits} << count;
    case kShiftRightLogical:    return Integer{x.bits} >> count;
    case kShiftRightArithmetic: return Integer{llvm::SignExtend64(x.bits, width)} >> count;
    default:         Bug("`%s` does not apply to integers", Spelling(opcode));
  }
  // clang-format on
}

// NaN wins, and -0 is less than +0.
double Extreme(bool wants_maximum, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? a : b;
  bool a_is_less = a == b ? std::signbit(a) : a < b;
  return a_is_less == wants_maximum ? b : a;
}

double Logistic(double x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

double FloatArithmetic(Opcode opcode, double a, double b) {
  // clang-format off
  switch (opcode) {
    case kAdd:              return a + b;
    case kSubtract:         return a - b;
    case kMultiply:         return a * b;
    case kDivide:           return a / b;
    case kRemainder:        return std::fmod(a, b);
    case kMaximum:          return Extreme(/*wants_maximum=*/true, a, b);
    case kMinimum:          return Extreme(/*wants_maximum=*/false, a, b);
    case kPower:            return std::pow(a, b);
    case kAtan2:            return std::atan2(a, b);
    case kAbs:              return std::fabs(a);
    case kNegate:           return -a;
    case kSign:             return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
    case kCeil:             return std::ceil(a);
    case kFloor:            return std::floor(a);
    case kRoundNearestAfz:  return std::round(a);
    case kRoundNearestEven: return std::nearbyint(a);
    case kAcos:             return std::acos(a);
    case kAcosh:            return std::acosh(a);
    case kAsin:             return std::asin(a);
    case kAsinh:            return std::asinh(a);
    case kAtanh:            return std::atanh(a);
    case kCbrt:             return std::cbrt(a);
    case kCos:              return std::cos(a);
    case kCosh:             return std::cosh(a);
    case kErf:              return std::erf(a);
    case kExp:              return std::exp(a);
    case kExp2:             return std::exp2(a);
    case kExpm1:            return std::expm1(a);
    case kLog:              return std::log(a);
    case kLog2:             return std::log2(a);
    case kLog1p:            return std::log1p(a);
    case kLogistic:         return Logistic(a);
    case kRsqrt:            return 1 / std::sqrt(a);
    case kSin:              return std::sin(a);
    case kSinh:             return std::sinh(a);
    case kSqrt:             return std::sqrt(a);
    case kTan:              return std::tan(a);
    case kTanh:             return std::tanh(a);
    case kReal:             return a;
    case kImag:             return 0;
    case kIsFinite:         return std::isfinite(a) ? 1 : 0;
    default:                Bug("`%s` does not apply to floats", Spelling(opcode));
  }
  // clang-format on
}

// The schoolbook product. That of `std::complex` goes on to repair NaNs, which HLO's does not.
WideComplex Multiply(WideComplex a, WideComplex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

WideComplex Power(WideComplex base, WideComplex exponent) {
  if (exponent == 0.0L || base == 1.0L) return 1;
  if (base == 0.0L && exponent.real() > 0 && exponent.imag() == 0) return 0;
  return std::exp(Multiply(exponent, std::log(base)));
}

// Near zero, these two must not add 1 and take it away again.
WideComplex Expm1(WideComplex z) {
  if (!(std::abs(z) < 1)) return std::exp(z) - 1.0L;
  return 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L);
}
WideComplex Log1p(WideComplex z) {
  if (!(std::abs(z) < 0.5)) return std::log(1.0L + z);
  return 2.0L * std::atanh(z / (2.0L + z));
}

WideComplex Atan2(WideComplex y, WideComplex x) {
  constexpr WideComplex kI(0, 1);
  return -kI * std::log((x + kI * y) / std::sqrt(x * x + y * y));
}

WideComplex ComplexArithmetic(Opcode opcode, WideComplex a, WideComplex b) {
  // clang-format off
  switch (opcode) {
    case kAdd:      return Complex(a) + Complex(b);  // A wider sum would be rounded twice.
    case kSubtract: return Complex(a) - Complex(b);
    case kMultiply: return Multiply(a, b);
    case kDivide:   return a / b;
    case kPower:    return Power(a, b);
    case kAtan2:    return Atan2(a, b);
    case kAbs:      return std::abs(a);
    case kNegate:   return -a;
    case kSign:     return a == 0.0L ? a : a / std::abs(a);
    case kAcos:     return std::acos(a);
    case kAcosh:    return std::acosh(a);
    case kAsin:     return std::asin(a);
    case kAsinh:    return std::asinh(a);
    case kAtanh:    return std::atanh(a);
    case kCos:      return std::cos(a);
    case kCosh:     return std::cosh(a);
    case kExp:      return std::exp(a);
    case kExp2:     return std::exp(a * std::numbers::ln2_v<long double>);
    case kExpm1:    return Expm1(a);
    case kLog:      return std::log(a);
    case kLog2:     return std::log(a) / std::numbers::ln2_v<long double>;
    case kLog1p:    return Log1p(a);
    case kLogistic: return 1.0L / (1.0L + std::exp(-a));
    case kRsqrt:    return 1.0L / std::sqrt(a);
    case kSin:      return std::sin(a);
    case kSinh:     return std::sinh(a);
    case kSqrt:     return std::sqrt(a);
    case kTan:      return std::tan(a);
    case kTanh:     return std::tanh(a);
    case kReal:     return a.real();
    case kImag:     return a.imag();
    default:        Bug("`%s` does not apply to complex numbers", Spelling(opcode));
  }
  // clang-format on
}

template <typename T>
bool Relate(Direction direction, T a, T b) {
  // clang-format off
  switch (direction) {
    case Direction::kEq: return a == b;
    case Direction::kNe: return a != b;
    case Direction::kLt: return a < b;
    case Direction::kLe: return a <= b;
    case Direction::kGt: return a > b;
    case Direction::kGe: return a >= b;
  }
  // clang-format on
  return false;
}

// A float's bits, read as a sign and a magnitude in which -0 is less than +0.
int64_t TotalOrderKey(const Format& format, Element x) {
  if (!FormatOf(format.type).has_sign()) return x.bits;
  uint64_t sign = uint64_t{1} << (format.width - 1);
  // Where that code is the only NaN, XLA orders it as a negative one.
  if (x.bits == sign && std::isnan(format.AsDouble(x))) return INT64_MIN;
  return (x.bits & sign) != 0 ? ~(x.bits ^ sign) : x.bits;
}

// The same, except that the zeros are equal, and so are all NaNs, which come last.
int64_t WeakOrderKey(const Format& format, Element x) {
  double value = format.AsDouble(x);
  if (std::isnan(value)) return INT64_MAX;
  return value == 0 ? 0 : TotalOrderKey(format, x);
}

// Rounding to a double on the way to an f32 would be one rounding too many.
double Fma(ElementType type, double a, double b, double c) {
  if (type != kF32) return std::fma(a, b, c);
  return std::fmaf(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
}

double ReducePrecision(const ReducePrecisionAttrs& attrs, ElementType type, double x) {
  if (!std::isfinite(x) || x == 0) return x;
  const FloatFormat& format = FormatOf(type);
  if (attrs.mantissa_bits < format.mantissa_bits) {
    int min_exponent = format.min_exponent();
    int exponent = std::max(std::ilogb(x), min_exponent);
    int unit = exponent - static_cast<int>(attrs.mantissa_bits);
    double scaled = std::ldexp(x, -unit);
    // With no mantissa left, a tie goes to the neighbour whose biased exponent is even.
    bool ties_down = attrs.mantissa_bits == 0 && (exponent - min_exponent) % 2 != 0;
    bool is_tie = std::fabs(scaled) == 1.5;
    x = std::ldexp(ties_down && is_tie ? std::trunc(scaled) : std::nearbyint(scaled), unit);
  }
  if (attrs.exponent_bits >= format.exponent_bits) return x;
  int bias = (1 << (attrs.exponent_bits - 1)) - 1;
  if (std::fabs(x) >= std::ldexp(1.0, bias + 1)) return x * INFINITY;
  return std::fabs(x) < std::ldexp(1.0, 1 - bias) ? x * 0 : x;
}

double RoundStochastically(double x, uint64_t random, int random_bits) {
  if (!std::isfinite(x)) return x;
  double whole = std::trunc(x);
  auto threshold = static_cast<uint64_t>(std::ldexp(std::fabs(x - whole), random_bits));
  return random < threshold ? whole + std::copysign(1.0, x) : whole;
}

}  // namespace

bool CompareElements(const CompareAttrs& relation, const Format& format, Element a, Element b) {
  Direction direction = relation.direction;
  switch (format.kind) {
    case TypeKind::kComplex:
      return (format.AsComplex(a) == format.AsComplex(b)) == (direction == Direction::kEq);
    case TypeKind::kFloat:
      if (relation.order == CompareOrder::kWeak) {
        return Relate(direction, WeakOrderKey(format, a), WeakOrderKey(format, b));
      }
      return relation.type == CompareType::kTotalOrder
                 ? Relate(direction, TotalOrderKey(format, a), TotalOrderKey(format, b))
                 : Relate(direction, format.AsDouble(a), format.AsDouble(b));
    case TypeKind::kSigned:
      return Relate(direction, format.AsInteger(a), format.AsInteger(b));
    default:
      return Relate(direction, a.bits, b.bits);
  }
}

Element ElementOp::operator()(Element a, Element b, Element c) const {
  switch (opcode_) {
    case kCompare:
      return {CompareElements(std::get<CompareAttrs>(*attrs_), in_, a, b)};
    case kSelect:
      return a.bits != 0 ? b : c;
    case kClamp:
      return Arithmetic(kMinimum, Arithmetic(kMaximum, b, a), c);
    case kFma:
      return out_.FromDouble(Fma(in_.type, in_.AsDouble(a), in_.AsDouble(b), in_.AsDouble(c)));
    case kConvert:
      return out_.Convert(in_, a);
    case kBitcastConvert:
      return out_.kind == TypeKind::kPred ? out_.Wrap(a.bits) : a;
    case kMakeComplex:
      return {a.bits, b.bits};
    case kReducePrecision: {
      const auto& attrs = std::get<ReducePrecisionAttrs>(*attrs_);
      return out_.FromDouble(ReducePrecision(attrs, in_.type, in_.AsDouble(a)));
    }
    case kStochasticConvert:
      return out_.FromDouble(RoundStochastically(in_.AsDouble(a), b.bits, in_.width));
    default:
      return Arithmetic(opcode_, a, b);
  }
}

Element ElementOp::Arithmetic(Opcode opcode, Element a, Element b) const {
  if (in_.kind == TypeKind::kFloat) {
    return out_.FromDouble(FloatArithmetic(opcode, in_.AsDouble(a), in_.AsDouble(b)));
  }
  if (in_.kind == TypeKind::kComplex) {
    return out_.FromComplex(Complex(ComplexArithmetic(opcode, in_.AsComplex(a), in_.AsComplex(b))));
  }
  return out_.Wrap(IntegerArithmetic(opcode, in_, a, b));
}

}  // namespace xjitc::interpreter
