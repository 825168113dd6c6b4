#include "codegen/emit/float_bits.h"

#include <cmath>

#include "codegen/emit/x86.h"
#include "ir/hlo/float_format.h"

namespace xjitc {
namespace {

// From here up, floats are whole numbers.
double FirstWithoutFraction(ElementType type) { return std::ldexp(1, MantissaBits(type)); }

// Adding this leaves a small number, rounded and biased, in the low bits of the sum.
double RoundingShift(ElementType type, int bias) { return 1.5 * FirstWithoutFraction(type) + bias; }

// Elsewhere LLVM would call libm for each lane.
bool HasRoundingInstruction(const Emitter& emitter) {
  return !IsX86(emitter) || emitter.target().cpu.Has("sse4.1");
}

enum class Extreme : uint8_t { kMinimum, kMaximum };

bool HasIeeeExtremes(Value x) {
  return x.emitter().target().is_gpu() ? x.type() == kF32 : !IsX86(x.emitter());
}

// `Min` and `Max` return their second operand for NaNs and for zeros, which is right beside most
// constants.
Value ExtremeBesideConstant(Extreme extreme, Value x, double constant) {
  bool is_maximum = extreme == Extreme::kMaximum;
  if (constant != 0 || std::signbit(constant) == is_maximum) {
    return is_maximum ? Max(constant, x) : Min(constant, x);
  }
  return Select(is_maximum ? x <= 0 : x >= 0, constant, x);
}

// `ordered`, unless `a` or `b` is NaN.
Value OrNanOf(Value a, Value b, Value ordered) {
  Value unordered = IsNan(a);
  unordered = unordered | IsNan(b);
  return Select(unordered, a + b, ordered);
}

// LLVM's would branch or blend on a sign. The two orders differ only for NaNs, and in the sign of a
// zero. A NaN stays one whatever bits are set in it.
Value ExtremeOfBothOrders(Extreme extreme, Value a, Value b) {
  bool is_maximum = extreme == Extreme::kMaximum;
  Value first = BitsOf(is_maximum ? Max(a, b) : Min(a, b));
  Value second = BitsOf(is_maximum ? Max(b, a) : Min(b, a));
  return is_maximum ? OrNanOf(a, b, Bitcast(first & second, a.type()))
                    : Bitcast(first | second, a.type());
}

Value ExtremeOf(Extreme extreme, Value a, ValueOrNumber other) {
  Emitter& emitter = a.emitter();
  Value b = other.ToValue(emitter, a.type());
  int lanes = std::max(a.lanes(), b.lanes());
  if (a.AsFloatConstant()) std::swap(a, b);
  std::optional<double> constant = b.AsFloatConstant();
  a = Splat(a, lanes);
  b = Splat(b, lanes);
  if (!HasIeeeExtremes(a) && constant && !std::isnan(*constant)) {
    return ExtremeBesideConstant(extreme, a, *constant);
  }
  if (emitter.has_avx512() && lanes > 1) {
    constexpr int kSignOfWinner = 4;
    return OrNanOf(a, b,
                   CallAvx512("mask.range", {a, b}, kSignOfWinner + static_cast<int>(extreme)));
  }
  if (IsX86(emitter) && (lanes == 1 || extreme == Extreme::kMinimum))
    return ExtremeOfBothOrders(extreme, a, b);
  return emitter.Call(extreme == Extreme::kMaximum ? "llvm.maximum" : "llvm.minimum", {a, b});
}

FloatParts SplitNormal(Value x) {
  int mantissa_bits = MantissaBits(x.type());
  int bias = ExponentBias(x.type());
  // Half a mantissa more carries into the exponent from 1.5 on.
  Value biased = (BitsOf(x) + (int64_t{1} << (mantissa_bits - 1))) >> mantissa_bits;
  Value mantissa = Bitcast(BitsOf(x) - ((biased - bias) << mantissa_bits), x.type());
  Value whole = x.emitter().Constant(x.type(), FirstWithoutFraction(x.type()));
  Value exponent = Bitcast(biased | BitsOf(whole), x.type()) - (whole + bias);
  return {mantissa, exponent};
}

// CPU code runs with subnormals read as zero, but GPU code does not.
FloatParts SplitFinite(Value x) {
  if (!x.emitter().target().is_gpu()) return SplitNormal(x);
  Value is_subnormal = x < std::ldexp(1, 1 - ExponentBias(x.type()));
  auto [mantissa, exponent] = SplitNormal(Select(is_subnormal, x * 0x1p64, x));
  return {mantissa, Select(is_subnormal, exponent - 64, exponent)};
}

}  // namespace

int ExponentBias(ElementType type) { return FormatOf(type).bias; }

Value BitsOf(Value x) { return Bitcast(x, UnsignedType(8 * ByteWidth(x.type()))); }
Value SignBit(Value x) { return BitsOf(x) & (uint64_t{1} << (BitWidth(x.type()) - 1)); }
Value FlipSign(Value x, Value sign_bit) { return Bitcast(BitsOf(x) ^ sign_bit, x.type()); }
Value IsNan(Value x) { return Ne(x, x); }
Value IsFinite(Value x) { return Abs(x) < kInfinity; }

Value CopySign(ValueOrNumber magnitude, Value sign) {
  Value x = magnitude.ToValue(sign.emitter(), sign.type());
  int lanes = std::max(x.lanes(), sign.lanes());
  x = Splat(x, lanes);
  return sign.emitter().Call("llvm.copysign", {x, Splat(sign, lanes)});
}

Value RoundEven(Value x) {
  if (HasRoundingInstruction(x.emitter())) return x.emitter().Call("llvm.roundeven", {x});
  double whole = FirstWithoutFraction(x.type());
  Value magnitude = Abs(x);
  Value rounded = CopySign(magnitude + whole - whole, x);
  return Select(magnitude < whole, rounded, x);
}

// Adding a half itself would round the float just below a half up to 1.
Value RoundAwayFromZero(Value x) {
  double almost_half = x.type() == kF32 ? std::nextafter(0.5F, 0.0F) : std::nextafter(0.5, 0.0);
  return CopySign(Floor(Abs(x) + almost_half), x);
}

Value Floor(Value x) {
  if (HasRoundingInstruction(x.emitter())) return x.emitter().Call("llvm.floor", {x});
  Value nearest = RoundEven(x);
  Value below = nearest - 1;
  return Select(nearest > x, below, nearest);
}

Value Ceil(Value x) {
  return HasRoundingInstruction(x.emitter()) ? x.emitter().Call("llvm.ceil", {x}) : -Floor(-x);
}

Value Maximum(Value a, ValueOrNumber b) { return ExtremeOf(Extreme::kMaximum, a, b); }
Value Minimum(Value a, ValueOrNumber b) { return ExtremeOf(Extreme::kMinimum, a, b); }

RoundedProduct::RoundedProduct(Value x, double factor) {
  double shift = RoundingShift(x.type(), ExponentBias(x.type()));
  shifted = MulAdd(x, factor, shift);
  number = shifted - shift;
}

Value RoundedProduct::PowerOfTwo() const {
  return Bitcast(BitsOf(shifted) << MantissaBits(number.type()), number.type());
}

// The bias is one less than a multiple of 128.
Value RoundedProduct::LowBits() const { return BitsOf(shifted) + 1; }

Value Ldexp(Value x, Value n) {
  if (x.emitter().has_avx512()) return CallAvx512("mask.scalef", {x, n});
  // Two factors, each with half of the exponent.
  ElementType type = x.type();
  Value exponents = BitsOf(n + RoundingShift(type, 2 * ExponentBias(type)));
  Value first = exponents >> 1 << MantissaBits(type);
  Value second = (exponents << MantissaBits(type)) - first;
  Value halfway = x * Bitcast(first, type);
  return halfway * Bitcast(second, type);
}

FloatParts Frexp(Value x) {
  if (x.emitter().has_avx512()) {
    constexpr int kAroundOneAndNanIfNegative = 0b1111;
    Value mantissa = CallAvx512("mask.getmant", {x}, kAroundOneAndNanIfNegative);
    Value exponent = CallAvx512("mask.getexp", {x});
    return {mantissa, exponent - CallAvx512("mask.getexp", {mantissa})};
  }
  auto [mantissa, exponent] = SplitFinite(x);
  exponent = Select(x < kInfinity, exponent, x);
  exponent = Select(Eq(x, 0), -kInfinity, exponent);
  return {mantissa, Select(x < 0, kNan, exponent)};
}

}  // namespace xjitc
