// The square root, the inverse functions and tanh are after W. Kahan, "Branch Cuts for Complex
// Elementary Functions" (1987), and the quotient after R. L. Smith, Algorithm 116 (1962).

#include "passes/lowering/complex/complex_math.h"

#include <cmath>
#include <numbers>

#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

// Above this, x^2 + 1 rounds to x^2. Its fourth power is finite.
double Large(Tensor x) { return x.type() == kF32 ? 0x1p24 : 0x1p53; }

Tensor IsInfinite(Tensor x) { return Eq(Abs(x), kInfinity); }
Tensor IsInfinite(Complex z) { return IsInfinite(z.re) | IsInfinite(z.im); }
Tensor IsFinite(Complex z) { return Unary(kIsFinite, z.re) & Unary(kIsFinite, z.im); }
Tensor IsZero(Complex z) { return Eq(z.re, 0) & Eq(z.im, 0); }
Tensor Peak(Complex z) { return Max(Abs(z.re), Abs(z.im)); }
Tensor Atan2(Tensor y, Tensor x) { return Binary(kAtan2, y, x); }
Tensor Log1p(Tensor x) { return Unary(kLog1p, x); }

Tensor SignBit(Tensor x) { return BitcastConvert(x, SignedType(BitWidth(x.type()))) < 0; }
// `magnitude` must not be negative.
Tensor WithSignOf(Tensor magnitude, Tensor x) { return Select(SignBit(x), -magnitude, magnitude); }

Complex Number(Complex like, double re, double im = 0) {
  return {FullLike(like.re, re), FullLike(like.re, im)};
}

// A product in which a zero `factor` beats an infinite or NaN `scale`.
Tensor Scaled(Tensor factor, Tensor scale) { return Select(Eq(factor, 0), factor, factor * scale); }

// The smaller part over the larger, in magnitude; 1 where both are zero or infinite.
Tensor PartRatio(Complex z) {
  Tensor least = Min(Abs(z.re), Abs(z.im));
  return Select(Eq(least, Peak(z)), 1, least / Peak(z));
}

// The direction in which an infinite `z` lies, with parts of 0 or 1.
Complex Heading(Complex z) {
  return Each(z, [](Tensor x) { return WithSignOf(Convert(IsInfinite(x), x.type()), x); });
}

bool IsConstantZero(Tensor x) {
  while (IsView(x.opcode())) x = x.operand(0);
  return x.opcode() == kConstant && x.rank() == 0 &&
         x.attrs<ConstantAttrs>().literal.GetBits(0) == 0;
}

// What `Divide` comes to where the divisor has no imaginary part.
Complex DivideByReal(Complex a, Tensor b) {
  Complex mixed = a + OverI(a) * 0.0;
  Tensor lost = Ne(mixed.re, mixed.re) & Ne(mixed.im, mixed.im);
  return Each(Select(lost | Eq(b, 0), a, mixed), [&](Tensor part) { return part / b; });
}

Complex Divide(Complex a, Complex b) {
  if (IsConstantZero(b.im)) return DivideByReal(a, b.re);
  // (x + iy) / (u + iv), where |u| >= |v|. Swapping parts conjugates the quotient.
  Tensor swap = Abs(b.re) < Abs(b.im);
  auto [x, y] = Select(swap, Swapped(a), a);
  auto [u, v] = Select(swap, Swapped(b), b);
  Tensor ratio = v / u;
  Tensor denominator = u + v * ratio;
  Tensor im = Select(swap, x * ratio - y, y - x * ratio);
  Complex quotient = {(x + y * ratio) / denominator, im / denominator};

  // Recovers the infinities and zeros that came out as NaN.
  Tensor lost = Ne(quotient.re, quotient.re) & Ne(quotient.im, quotient.im);
  Tensor infinity = WithSignOf(FullLike(b.re, kInfinity), b.re);
  Complex by_zero = {a.re * infinity, a.im * infinity};
  quotient = Select(lost & IsZero(b), by_zero, quotient);
  quotient = Select(lost & IsInfinite(a) & IsFinite(b) & ~IsZero(b),
                    Heading(a) * Conjugate(b) * kInfinity, quotient);
  return Select(lost & IsFinite(a) & IsInfinite(b), a * 0.5 * Conjugate(Heading(b)) * 0.0,
                quotient);
}

Complex Sign(Complex z) {
  Complex scaled = Each(z, [&](Tensor part) { return part / Peak(z); });
  Tensor length = Sqrt(scaled.re * scaled.re + scaled.im * scaled.im);
  return Select(IsZero(z), z, Each(scaled, [&](Tensor part) { return part / length; }));
}

Complex Sqrt(Complex z) {
  // An even power of two keeps the sum in range, and is exact.
  Tensor is_big = Peak(z) > 1;
  Tensor scale = Select(is_big, FullLike(z.re, 0.25), 0x1p8);
  Complex scaled = {z.re * scale, z.im * scale};
  Tensor root = Sqrt((Abs(scaled.re) + Magnitude(scaled)) * 0.5);
  Tensor major = root * Select(is_big, FullLike(z.re, 2), 0x1p-4);
  Tensor minor = Select(IsInfinite(z.im), kInfinity, Abs(z.im) / (2 * major));
  minor = Select(IsZero(z), 0, minor);
  Tensor is_left = z.re < 0;
  return {Select(is_left | IsInfinite(z.im), minor, major),
          WithSignOf(Select(is_left, major, minor), z.im)};
}

Complex Rsqrt(Complex z) {
  Complex root = Sqrt(z);
  Tensor length = Magnitude(root);
  Complex result = Each(Conjugate(root), [&](Tensor part) { return part / length / length; });
  result = Select(IsInfinite(z), Number(z, 0), result);
  return Select(IsZero(z), Number(z, kInfinity, kNan), result);
}

// `weight` times e^x times each part of `z`, also where e^x alone would overflow.
Complex TimesExp(Complex z, Tensor x, double weight = 1) {
  Tensor is_big = x > 64;
  Tensor first = Exp(Select(is_big, x * 0.5, x));
  Tensor second = Select(is_big, first, 1);
  return Each(z, [&](Tensor part) { return Scaled(Scaled(part, first * weight), second); });
}

Complex Turn(Tensor angle) { return {Unary(kCos, angle), Unary(kSin, angle)}; }

Complex Exp(Complex z) {
  Tensor no_angle = IsInfinite(z.re) & ~Unary(kIsFinite, z.im);
  Complex limit = Select(z.re < 0, Number(z, 0), Number(z, kInfinity, kNan));
  return Select(no_angle, limit, TimesExp(Turn(z.im), z.re));
}

// The real part is (e^x - 1) cos y - 2 sin^2(y / 2).
Complex Expm1(Complex z) {
  Complex power = Exp(z);
  Tensor half_sine = Unary(kSin, z.im * 0.5);
  Tensor near = Unary(kExpm1, z.re) * Unary(kCos, z.im) - 2 * half_sine * half_sine;
  return {Select(Abs(z.re) < 1, near, power.re - 1), power.im};
}

Tensor LogMagnitude(Complex z) {
  Tensor peak = Peak(z);
  Tensor least = Min(Abs(z.re), Abs(z.im));
  Tensor ratio = PartRatio(z);
  Tensor is_near_one = (peak > 0.5) & (peak < 2);
  Tensor excess = Select(is_near_one, (peak - 1) * (peak + 1) + least * least, ratio * ratio);
  Tensor result = Log(Select(is_near_one, 1, peak)) + 0.5 * Log1p(excess);
  return Select(IsInfinite(z), kInfinity, result);
}

Complex Log(Complex z) { return {LogMagnitude(z), Atan2(z.im, z.re)}; }

Complex Log1p(Complex z) {
  Complex log = Log({z.re + 1, z.im});
  Tensor near = 0.5 * Log1p(2 * z.re + z.im * z.im + z.re * z.re);
  return {Select((Abs(z.re) < 0.5) & (Abs(z.im) < 1), near, log.re), log.im};
}

Complex Power(Complex base, Complex exponent) {
  Complex log = Log(base);
  // Zeros stay zeros, so that 0 and infinity have real powers.
  Complex result = Exp(Product(
      exponent, log, [](Tensor a, Tensor b) { return Select(Eq(a, 0) | Eq(b, 0), 0, a * b); }));
  Tensor is_one = IsZero(exponent) | (Eq(base.re, 1) & Eq(base.im, 0));
  return Select(is_one, Number(base, 1), result);
}

// (cosh x) a + i (sinh x) b.
Complex Hyperbolic(Tensor x, Tensor a, Tensor b) {
  Complex near = {Scaled(a, Unary(kCosh, x)), Scaled(b, Abs(Unary(kSinh, x)))};
  Complex result = Select(Abs(x) > 64, TimesExp({a, b}, Abs(x), 0.5), near);
  result.im = Select(Eq(x, 0) & Ne(b, b), 0, result.im);
  return {result.re, Select(SignBit(x), -result.im, result.im)};
}

Complex Cosh(Complex z) {
  Complex turn = Turn(z.im);
  return Hyperbolic(z.re, turn.re, turn.im);
}

Complex Sinh(Complex z) {
  Complex turn = Turn(z.im);
  return Swapped(Hyperbolic(z.re, turn.im, turn.re));
}

Complex Tanh(Complex z) {
  auto [cosine, sine] = Turn(z.im);
  Tensor sinh = Unary(kSinh, z.re);
  Tensor denominator = sinh * sinh + cosine * cosine;
  Complex near = {sinh * Sqrt(1 + sinh * sinh) / denominator, Scaled(sine, cosine / denominator)};
  Complex far = {Unary(kSign, z.re), 4 * sine * cosine * Exp(-2 * Abs(z.re))};
  far.im = Select(IsInfinite(z.re), 0, far.im);
  return Select(Abs(z.re) > 32, far, near);
}

// 1 / (1 + e^-z), arranged so that the exponential cannot overflow.
Complex Logistic(Complex z) {
  Tensor is_left = z.re < 0;
  Complex power = Exp(Select(is_left, z, -z));
  return Divide(Select(is_left, power, Number(z, 1)), {power.re + 1, power.im});
}

// The real parts of asin z and acos z, and the magnitude that their imaginary parts share.
struct Arcs {
  Tensor sine;
  Tensor cosine;
  Tensor imaginary;
};

Arcs InverseSines(Complex z) {
  Complex below = Sqrt({1 - z.re, -z.im});
  Complex above = Sqrt({1 + z.re, z.im});
  Tensor is_far = (Peak(z) > Large(z.re)) | IsInfinite(z);
  Tensor adjacent = Abs(below.re * above.re - below.im * above.im);
  Tensor imaginary = Unary(kAsinh, Abs(below.re * above.im - below.im * above.re));
  return {Atan2(z.re, Select(is_far, Abs(z.im), adjacent)),
          Select(is_far, Atan2(Abs(z.im), z.re), 2 * Atan2(below.re, above.re)),
          Select(is_far, LogMagnitude(z) + std::numbers::ln2, imaginary)};
}

Complex Asin(Complex z) {
  Arcs arcs = InverseSines(z);
  return {arcs.sine, WithSignOf(arcs.imaginary, z.im)};
}

Complex Acos(Complex z) {
  Arcs arcs = InverseSines(z);
  return {arcs.cosine, -WithSignOf(arcs.imaginary, z.im)};
}

Complex Acosh(Complex z) {
  Arcs arcs = InverseSines(z);
  return {arcs.imaginary, WithSignOf(arcs.cosine, z.im)};
}

// With x = |re z|, the real part is log(1 + 4x / |1 - x + iy|^2) / 4.
Complex Atanh(Complex z) {
  Tensor x = Abs(z.re);
  Tensor y = z.im;
  Tensor distance = Magnitude({1 - x, y});
  Tensor re = Select(distance < 1 / Large(x), 0.5 * (std::numbers::ln2 - Log(distance)),
                     0.25 * Log1p(4 * (x / distance / distance)));
  Tensor im = 0.5 * Atan2(2 * y, (1 - x) * (1 + x) - y * y);
  Tensor is_far = (Peak(z) > Large(x)) | IsInfinite(z);
  Tensor quarter_turn = WithSignOf(FullLike(y, std::numbers::pi / 2), y);
  return {WithSignOf(Select(IsInfinite(z), 0, re), z.re),
          Select(is_far & Eq(y, y), quarter_turn, im)};
}

// -i log((x + iy) / sqrt(x^2 + y^2)).
Complex Atan2(Complex y, Complex x) {
  Tensor peak = Max(Peak(x), Peak(y));
  auto shrink = [&](Tensor part) { return part / peak; };
  x = Each(x, shrink);
  y = Each(y, shrink);
  return OverI(Log(Divide(x + TimesI(y), Sqrt(x * x + y * y))));
}

}  // namespace

Complex Split(Tensor z) {
  if (z.opcode() == kMakeComplex) return {z.operand(0), z.operand(1)};
  return {Unary(kReal, z), Unary(kImag, z)};
}

Tensor Unite(Complex z) { return Binary(kMakeComplex, z.re, z.im); }

Tensor Interleave(Complex z) { return Stack({z.re, z.im}, z.re.rank()); }

Complex Deinterleave(Tensor pairs) { return {At(pairs, -1, 0), At(pairs, -1, 1)}; }

Complex Select(Tensor condition, Complex on_true, Complex on_false) {
  return {Select(condition, on_true.re, on_false.re), Select(condition, on_true.im, on_false.im)};
}

Tensor Magnitude(Complex z) {
  Tensor ratio = PartRatio(z);
  return Select(IsInfinite(z), kInfinity, Peak(z) * Sqrt(1 + ratio * ratio));
}

std::optional<Complex> ComplexFunction(Opcode opcode, Complex z) {
  switch (opcode) {
    case kNegate:
      return -z;
    case kSign:
      return Sign(z);
    case kSqrt:
      return Sqrt(z);
    case kRsqrt:
      return Rsqrt(z);
    case kExp:
      return Exp(z);
    case kExp2:
      return Exp({z.re * std::numbers::ln2, z.im * std::numbers::ln2});
    case kExpm1:
      return Expm1(z);
    case kLog:
      return Log(z);
    case kLog2: {
      auto [re, im] = Log(z);
      return Complex{re * std::numbers::log2e, im * std::numbers::log2e};
    }
    case kLog1p:
      return Log1p(z);
    case kLogistic:
      return Logistic(z);
    case kCosh:
      return Cosh(z);
    case kSinh:
      return Sinh(z);
    case kTanh:
      return Tanh(z);
    case kCos:
      return Cosh(TimesI(z));
    case kSin:
      return Swapped(Sinh(Swapped(z)));
    case kTan:
      return Swapped(Tanh(Swapped(z)));
    case kAsin:
      return Asin(z);
    case kAcos:
      return Acos(z);
    case kAsinh:
      return Swapped(Asin(Swapped(z)));
    case kAcosh:
      return Acosh(z);
    case kAtanh:
      return Atanh(z);
    default:
      return std::nullopt;
  }
}

std::optional<Complex> ComplexFunction(Opcode opcode, Complex a, Complex b) {
  switch (opcode) {
    case kAdd:
      return a + b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return a * b;
    case kDivide:
      return Divide(a, b);
    case kPower:
      return Power(a, b);
    case kAtan2:
      return Atan2(a, b);
    default:
      return std::nullopt;
  }
}

}  // namespace xjitc
