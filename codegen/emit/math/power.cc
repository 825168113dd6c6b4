// Powers, roots and the remainder.

#include <cmath>
#include <numbers>

#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/double_word.h"
#include "codegen/emit/math/math.h"
#include "codegen/emit/x86.h"

namespace xjitc {
namespace {

constexpr double kMaxPlainExponent = 2.5;

// (1 - e)^(-1/2) = 1 + e P(e), by its Taylor series, for |e| <= 2^-13.
constexpr Polynomial kRsqrtSeries = {.f32 = {0.5}, .f64 = {0.5, 3.0 / 8, 5.0 / 16}};
// The same for (1 + f)^(1/3) itself, and a parabola through 2^(k/3) at -1, 0 and 1.
constexpr Polynomial kCbrtSeries = {.f32 = {1, 1.0 / 3, -1.0 / 9}, .f64 = {1, 1.0 / 3, -1.0 / 9}};
constexpr Polynomial kCbrtOfPowers = {.f32 = {1, 0.2331, 0.0268}, .f64 = {1, 0.2331, 0.0268}};

// The remainder of `a` by a multiple of `b`, which is `b` itself unless the quotient would be too
// long to be exact. Both are finite and above zero.
Value PartialRemainder(Value a, Value b) {
  int short_bits = MantissaBits(a.type()) - 4;
  Value is_long = AnyLane(a * std::ldexp(1.0, 1 - short_bits) >= b);
  Value divisor = a.emitter().Unless(is_long, b, [&] {
    Value gap = Frexp(a).exponent;
    FloatParts parts = Frexp(b);
    return Ldexp(parts.mantissa, Max(gap - short_bits, parts.exponent));
  });
  Value quotient = Floor(a / divisor);
  Value rest = MulAdd(-quotient, divisor, a);
  // The division may have rounded up to a whole number.
  Value corrected = MulAdd(1 - quotient, divisor, a);
  return Select(Ne(SignBit(rest), 0), corrected, rest);
}

// Whether y magnifies the error of a plain logarithm but little, and has so many bits that
// hardly any x^y could be exact.
bool NeedsNoExtraPrecision(double y) {
  constexpr double kCoarse = 1.0 / 64;
  return kCoarse < std::abs(y) && std::abs(y) <= kMaxPlainExponent && std::fmod(y, kCoarse) != 0;
}

// (m 2^e)^y = 2^n e^(y ln(m) + (y e - n) ln(2)), where only the difference could lose digits.
Value PlainPower(Value x, Value y) {
  auto [mantissa, exponent] = Frexp(x);
  Value logarithm = LogNearOne(mantissa - 1);
  double factor = *y.AsFloatConstant();
  Value n = RoundedProduct(MulAdd(logarithm, std::numbers::log2e, exponent), factor).number;
  Value rest = MulAdd(Residual(n, exponent, y), -std::numbers::ln2, logarithm * y);
  double most = 2 * ExponentBias(x.type()) - 2;
  if (std::abs(factor) > 1) n = Max(Min(n, most), -most);
  Value power = Ldexp(1 + Expm1NearZero(rest), n);
  Value limit = Maximum(Select(Eq(x, -kInfinity), kInfinity, exponent) * y, 0);
  return Select(IsFinite(exponent), power, limit);
}

}  // namespace

Value Pow(Value x, Value y) {
  Value base = Abs(x);
  Value magnitude = PreciseExp(PreciseLog(base) * y);
  Value is_one = Eq(base, 1);
  magnitude = Select(is_one | Eq(y, 0), 1, magnitude);

  Value is_fraction = Ne(RoundEven(y), y);
  Value half = y * 0.5;
  Value is_odd = Ne(RoundEven(half), half);
  is_odd = is_odd & ~is_fraction;
  Value result = Select(is_odd, CopySign(magnitude, x), magnitude);
  Value is_negative = x < 0;
  is_negative = is_negative & (x > -kInfinity);
  return Select(is_negative & is_fraction, kNan, result);
}

Value PowOfFixedExponent(Value x, Value y) {
  return NeedsNoExtraPrecision(y.AsFloatConstant().value_or(0)) ? PlainPower(x, y) : Pow(x, y);
}

Value Sqrt(Value x) { return x.emitter().Call("llvm.sqrt", {x}); }

Value Rsqrt(Value x) {
  if (!x.emitter().has_avx512()) return 1 / Sqrt(x);
  Value estimate = CallAvx512("rsqrt14", {x});
  Value error = MulAdd(-(x * estimate), estimate, 1);
  Value step = Evaluate(kRsqrtSeries, error);
  Value refined = MulAdd(estimate * error, step, estimate);
  // The estimate is exact for zero and infinity.
  return Select(IsNan(error), estimate, refined);
}

// Two steps of Halley's method, each of which triples the digits of a first guess within 1%.
Value Cbrt(Value x) {
  auto [mantissa, exponent] = Frexp(Abs(x));
  Value third = RoundedProduct(exponent, 1.0 / 3).number;
  Value rest = MulAdd(third, -3, exponent);
  Value a = Ldexp(mantissa, rest);
  Value root = Evaluate(kCbrtSeries, mantissa - 1);
  root = root * Evaluate(kCbrtOfPowers, rest);
  for (int step = 0; step < 2; ++step) {
    DoubleWord square = ExactProduct(root, root);
    Value shortfall = Residual(a, square.high, root);
    shortfall = MulAdd(-square.low, root, shortfall);
    Value slope = MulAdd(shortfall, -2, a * 3);
    root = MulAdd(root, shortfall / slope, root);
  }
  Value result = CopySign(Ldexp(root, third), x);
  return Select(IsFinite(exponent), result, x);
}

// Exact, as C's is. Most quotients are short, and then the loop runs once.
Value Fmod(Value x, Value y) {
  Emitter& emitter = x.emitter();
  if (!emitter.has_fma()) {
    return ByRegister({x, y}, 1, 1, [&](const Values& lane) {
      return emitter.Call(x.type() == kF32 ? "fmodf" : "fmod", lane);
    });
  }
  Value divisor = Splat(Abs(y), std::max(x.lanes(), y.lanes()));
  Value is_defined = IsFinite(x);
  is_defined = is_defined & (divisor > 0);
  Variable rest(Select(is_defined, Abs(x), kNan));
  emitter.While([&] { return AnyLane(rest.Get() >= divisor); },
                [&] {
                  Value old = rest.Get();
                  Value smaller = PartialRemainder(old, divisor);
                  rest.Set(Select(old >= divisor, smaller, old));
                });
  return CopySign(rest.Get(), x);
}

}  // namespace xjitc
