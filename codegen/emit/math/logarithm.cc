// ln(x) and the functions made from it. With x = (1 + f) 2^e and s = f / (2 + f), the logarithm is
// e ln(2) + 2 atanh(s), whose series has only odd terms.

#include <numbers>

#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/coefficients.h"
#include "codegen/emit/math/double_word.h"
#include "codegen/emit/math/math.h"

namespace xjitc {
namespace {

constexpr SplitConstant kTwoThirds = {.high = {0x1.555556p-1, 0x1.5555555555555p-1},
                                      .low = {-0x1.555556p-26, 0x1.5555555555555p-55}};
// From here on, x^2 + 1 rounds to x^2.
constexpr double kLarge = 0x1p28;

Value LogOfParts(Value f, Value exponent) {
  return MulAdd(exponent, std::numbers::ln2, LogNearOne(f));
}

// ln(1 + x), and ln(2) more where `doubled`.
Value Log1pOfMultiple(Value x, Value doubled) {
  auto [mantissa, exponent] = Frexp(1 + x);
  // What the sum rounded away matters only close to 1, where the fraction is x itself.
  Value f = mantissa - 1;
  f = Select(Eq(exponent, 0), x, f);
  if (doubled.valid()) exponent = Select(doubled, exponent + 1, exponent);
  return LogOfParts(f, exponent);
}

}  // namespace

// Its 2 s is written as f - s f, which keeps the error of the division out of the leading term.
Value LogNearOne(Value f) {
  Value s = f / (f + 2);
  Value square = s * s;
  Value tail = MulAdd(square, Evaluate(kLogPolynomial, square), -f);
  return MulAdd(s, tail, f);
}

Value Log(Value x) {
  auto [mantissa, exponent] = Frexp(x);
  return LogOfParts(mantissa - 1, exponent);
}

// Exact for powers of two.
Value Log2(Value x) {
  auto [mantissa, exponent] = Frexp(x);
  return MulAdd(LogNearOne(mantissa - 1), std::numbers::log2e, exponent);
}

DoubleWord PreciseLog(Value x) {
  auto [mantissa, exponent] = Frexp(x);
  Value f = mantissa - 1;
  Value inverse = 1 / (f + 2);
  Value s = f * inverse;
  Value s_low = Residual(MulAdd(s, -2, f), s, f) * inverse;

  DoubleWord square = ExactProduct(s, s);
  Value z = square.high;
  DoubleWord factor = ExactSum(kTwoThirds.high.For(x), z * Evaluate(kPreciseLogPolynomial, z));
  factor.low = factor.low + kTwoThirds.low.For(x);
  DoubleWord tail = square * s * factor;

  Value whole_powers = exponent * kLn2.high.For(x);
  DoubleWord head = ExactSum(whole_powers, s + s);
  DoubleWord sum = ExactSum(head.high, tail.high);
  Value slope = MulAdd(MulAdd(z, z, z), 2, 2);
  Value low = MulAdd(s_low, slope, head.low + sum.low + tail.low);
  DoubleWord result = ExactSum(sum.high, MulAdd(exponent, kLn2.low.For(x), low));
  return {Select(IsFinite(exponent), result.high, exponent), result.low};
}

Value Log1p(Value x) { return CopySign(Log1pOfMultiple(x, {}), x); }

Value Log1pOfFraction(Value x) {
  Value sum = 1 + x;
  Value is_halved = sum >= 1.5;
  Value f = Select(is_halved, MulAdd(sum, 0.5, -1), x);
  return LogOfParts(f, Select(is_halved, x.emitter().Constant(x.type(), 1), 0));
}

// ln(x + sqrt(x^2 + 1)), with the 1 taken out of the argument so that nothing cancels.
Value Asinh(Value x) {
  Value a = Abs(x);
  Value is_large = a > kLarge;
  Value denominator = 1 + Sqrt(MulAdd(a, a, 1));
  Value argument = MulAdd(a, a / denominator, a);
  return CopySign(Log1pOfMultiple(Select(is_large, a - 1, argument), is_large), x);
}

// ln(x + sqrt(x^2 - 1)), likewise.
Value Acosh(Value x) {
  Value t = x - 1;
  Value is_large = x > kLarge;
  Value argument = t + Sqrt(MulAdd(t, t, t + t));
  Value result = Log1pOfMultiple(Select(is_large, t, argument), is_large);
  return Select(x < 1, kNan, result);
}

// ln((1 + x) / (1 - x)) / 2.
Value Atanh(Value x) {
  Value a = Abs(x);
  Value twice = a + a;
  Value argument = MulAdd(twice, a / (1 - a), twice);
  Value result = CopySign(Log1pOfMultiple(argument, {}) * 0.5, x);
  return Select(a > 1, kNan, result);
}

}  // namespace xjitc
