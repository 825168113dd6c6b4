// e^x and the functions made from it. Each writes x as n ln(2) + r with n whole and r small, takes
// a polynomial of r, and scales by 2^n.

#include <numbers>

#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/coefficients.h"
#include "codegen/emit/math/double_word.h"
#include "codegen/emit/math/math.h"
#include "codegen/emit/math/quotient.h"

namespace xjitc {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

// Beyond plus and minus this, e^x is infinite or zero.
constexpr ByPrecision<double> kExpLimit = {105, 746};
// Beyond this, e^-x is too small to change 1.
constexpr ByPrecision<double> kNegligible = {20, 40};

Value Clamp(Value x, double low, double high) { return Minimum(Maximum(x, low), high); }
Value ClampMagnitude(Value x, double limit) { return Clamp(x, -limit, limit); }

// x - n ln(2).
Value Reduce(Value x, Value n) {
  return MulAdd(n, -kLn2.low.For(x), MulAdd(n, -kLn2.high.For(x), x));
}

// The same in one step, if an error that grows with n does no harm, and in units of `scale`.
Value ReduceQuickly(Value x, Value n, double scale) {
  if (x.emitter().has_fma()) return MulAdd(n, -ln2 * scale, x);
  return MulAdd(n, -kLn2.low.For(x) * scale, MulAdd(n, -kLn2.high.For(x) * scale, x));
}

// 2^scale (e^x - 1) = 2^(n + scale) (e^r - 1 + 1 - 2^-n).
Value ScaledExpm1(Value x, int scale) {
  double negligible = kNegligible.For(x);
  x = Clamp(x, -negligible, kExpLimit.For(x));
  Value n = RoundedProduct(x, log2e).number;
  Value near_zero = Expm1NearZero(Reduce(x, n));
  Value inverse_scale = RoundedProduct(Min(2 * negligible, n), -1).PowerOfTwo();
  Value sum = near_zero + (1 - inverse_scale);
  return Ldexp(sum, scale == 0 ? n : n + scale);
}

// This takes half as many terms as e^r would.
Value TanhNearZero(Value r) { return r * Evaluate(kTanhPolynomial, r * r); }

// A GPU has 2^t for f32, within 2 ulp. With t = x / ln(2) as rounded, e^x = 2^t (1 + x - t ln(2)).
Value ExpOnGpu(Value x) {
  constexpr double kHigh = static_cast<float>(ln2);
  Emitter& emitter = x.emitter();
  Value t = x * log2e;
  Values powers;
  for (int lane = 0; lane < x.lanes(); ++lane)
    powers.push_back(emitter.Call("llvm.nvvm.ex2.approx.ftz", {ExtractLane(t, lane)}));
  // Where 2^t is 0 or infinite, this may be NaN or negative.
  Value correction = 1 + MulAdd(t, kHigh - ln2, MulAdd(t, -kHigh, x));
  Value least = emitter.Constant(kF32, 0.5, x.lanes());
  return ConcatenateLanes(powers) * emitter.Call("llvm.maxnum", {correction, least});
}

}  // namespace

Value Expm1NearZero(Value r) {
  Value tail = Evaluate(kExpm1Polynomial, r);
  return MulAdd(r * r, tail, r);
}

Value Exp(Value x) {
  if (x.emitter().target().is_gpu() && x.type() == kF32) return ExpOnGpu(x);
  x = ClampMagnitude(x, kExpLimit.For(x));
  Value n = RoundedProduct(x, log2e).number;
  return Ldexp(Evaluate(kExpPolynomial, Reduce(x, n)), n);
}

// One power of two scales it, since a CPU flushes what lies below the least of those.
Value ExpOfNonPositive(Value x) {
  if (x.emitter().target().is_gpu()) return Exp(x);
  x = Maximum(x, -ExponentBias(x.type()) * ln2);
  RoundedProduct n(x, log2e);
  return Evaluate(kExpPolynomial, Reduce(x, n.number)) * n.PowerOfTwo();
}

// Exact for whole numbers.
Value Exp2(Value x) {
  x = ClampMagnitude(x, kExpLimit.For(x) * log2e);
  Value n = RoundedProduct(x, 1).number;
  return Ldexp(Evaluate(kExpPolynomial, (x - n) * ln2), n);
}

// Only the last sum rounds by much, so a result that a float can hold comes out exactly.
Value PreciseExp(const DoubleWord& x) {
  double limit = kExpLimit.For(x.high);
  Value high = ClampMagnitude(x.high, limit);
  Value low = Select(Abs(x.high) < limit, x.low, 0);
  Value n = RoundedProduct(high, log2e).number;
  Value r_high = MulAdd(n, -kLn2.high.For(high), high);
  Value r_low = MulAdd(n, -kLn2.low.For(high), low);
  Value r = r_high + r_low;
  Value tail = Evaluate(kExpm1Polynomial, r);
  DoubleWord head = ExactSum(1, r_high);
  Value small_terms = head.low + r_low;
  return Ldexp(head.high + MulAdd(r * r, tail, small_terms), n);
}

Value Expm1(Value x) { return CopySign(ScaledExpm1(x, 0), x); }

// e^x = s (1 + t) / (1 - t), where s = 2^n and t = tanh(r / 2), so one division does for both.
Value Logistic(Value x) {
  double lowest = -ExponentBias(x.type()) * ln2;
  x = Clamp(x, lowest, kNegligible.For(x));
  RoundedProduct n(x, log2e);
  Value t = TanhNearZero(Reduce(x, n.number) * 0.5);
  Value s = n.PowerOfTwo();
  Value numerator = s * (1 + t);
  return TameQuotient(numerator, numerator + (1 - t));
}

// With h = (e^x - 1) / 2, this is h + h / (2 h + 1).
Value Sinh(Value x) {
  Value magnitude = Abs(x);
  Value h = ScaledExpm1(magnitude, -1);
  Value bounded = Min(h, 0x1p60);
  Value result = CopySign(h + bounded / MulAdd(bounded, 2, 1), x);
  return Select(magnitude < 0x1p-30, x, result);
}

Value Cosh(Value x) {
  Value magnitude = Minimum(Abs(x), kExpLimit.For(x));
  Value n = RoundedProduct(magnitude, log2e).number;
  Value near_one = Evaluate(kExpPolynomial, Reduce(magnitude, n));
  Value half = Ldexp(near_one, n - 1);
  return half + 0.25 / half;
}

// tanh(n ln(2) / 2 + r) = ((1 + s) t - (1 - s)) / ((1 + s) - (1 - s) t), where s = 2^n and
// t = tanh(r). The numerator never passes the denominator, so the result stays within 1.
Value Tanh(Value x) {
  x = ClampMagnitude(x, kNegligible.For(x) / 2);
  RoundedProduct n(x, 2 * log2e);
  Value t = TanhNearZero(ReduceQuickly(x, n.number, 0.5));
  Value s = n.PowerOfTwo();
  Value sum = 1 + s;
  Value difference = 1 - s;
  Value numerator = MulAdd(sum, t, -difference);
  return TameQuotient(numerator, MulAdd(-difference, t, sum));
}

// erf(x) = 1 - e^-g(x), where g is close to x^2 and needs less precision the larger it is.
Value Erf(Value x) {
  Value a = Minimum(Abs(x), 6);
  Value correction = Evaluate(kErfPolynomial, TameQuotient(a, a + 4));
  // By itself, the product of a tiny number could be flushed to zero.
  Value exponent =
      x.emitter().has_fma() ? -MulAdd(a, a + correction, a) : -a * (a + correction + 1);
  RoundedProduct n(exponent, log2e);
  Value near_zero = Expm1NearZero(ReduceQuickly(exponent, n.number, 1));
  Value s = n.PowerOfTwo();
  return CopySign(MulAdd(s, near_zero, s - 1), x);
}

}  // namespace xjitc
