#include "ir/definitions/special_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "ir/definitions/special_coefficients.h"
#include "ir/hlo/float_format.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

using std::numbers::pi;

// From here on the asymptotic series of the gamma functions reach full precision.
constexpr double kAsymptotic = 8;
// B(2), B(4), ...
constexpr double kBernoulli[] = {1.0 / 6,       -1.0 / 30,      1.0 / 42, -1.0 / 30,
                                 5.0 / 66,      -691.0 / 2730,  7.0 / 6,  -3617.0 / 510,
                                 43867.0 / 798, -174611.0 / 330};

Tensor Widened(Tensor x) { return Convert(x, x.type() == kF64 ? kF64 : kF32); }
Tensor Round(Tensor x) { return Unary(kRoundNearestEven, x); }
Tensor IsWhole(Tensor x) { return Eq(Round(x), x); }
Tensor IsEven(Tensor x) { return IsWhole(x * 0.5); }

// Lowest power first.
Tensor Horner(Tensor x, const std::vector<double>& coefficients) {
  Tensor sum = FullLike(x, coefficients.back());
  for (double c : coefficients | std::views::reverse | std::views::drop(1)) sum = sum * x + c;
  return sum;
}

Tensor Approximate(const Approximation& function, Tensor x) {
  const Series& series = x.type() == kF64 ? function.f64 : function.f32;
  return Horner(x - series.center, series.coefficients);
}

// The sum over k >= 1 of B(2k) / divisor(2k) / x^(2k - 2).
Tensor BernoulliSeries(Tensor x, double (*divisor)(double)) {
  std::vector<double> terms;
  for (int k = 1; k <= (x.type() == kF64 ? std::ssize(kBernoulli) : 3); ++k) {
    terms.push_back(kBernoulli[k - 1] / divisor(2 * k));
  }
  return Horner(1 / (x * x), terms);
}

// An argument moved into [1, infinity), and distances from it that the move has not rounded.
class Shifted {
 public:
  explicit Shifted(Tensor x) : x_(x), is_small_(x < 1) {}

  Tensor is_small() const { return is_small_; }
  Tensor Minus(double value) const {
    return x_ - Select(is_small_, FullLike(x_, value - 1), value);
  }
  Tensor Ratio() const {
    Tensor numerator = Minus(2);
    return numerator / Minus(-2);
  }

 private:
  Tensor x_;
  Tensor is_small_;
};

Tensor LogGammaOfPositive(Tensor x) {
  Tensor log = Log(x);
  Shifted y(x);
  Tensor fitted = Approximate(kLogGamma, y.Ratio());
  fitted = fitted * y.Minus(1);
  fitted = fitted * y.Minus(2);
  fitted = fitted - Select(y.is_small(), log, 0);
  Tensor tail =
      BernoulliSeries(x, [](double n) { return n * (n - 1); }) / x + (std::log(2 * pi) - 1) / 2;
  Tensor factor = x - 0.5;
  Tensor stirling = factor * (log - 1) + tail;
  return Select(x < kAsymptotic, fitted, stirling);
}

Tensor DigammaOfPositive(Tensor x) {
  constexpr double kRoot = 1.4616321449683622;
  constexpr double kRestOfRoot = 9.549995429965697e-17;
  double root = x.type() == kF64 ? kRoot : static_cast<float>(kRoot);
  Tensor inverse = 1 / x;
  Shifted y(x);
  Tensor fitted = Approximate(kDigamma, y.Ratio());
  fitted = fitted * (y.Minus(root) - (kRoot - root + kRestOfRoot));
  fitted = fitted - Select(y.is_small(), inverse, 0);
  Tensor tail = (BernoulliSeries(x, [](double n) { return n; }) * inverse + 0.5) * inverse;
  Tensor asymptotic = Log(x) - tail;
  return Select(x < kAsymptotic, fitted, asymptotic);
}

// Some terms, and then the Euler-Maclaurin formula.
Tensor ZetaOfPositive(Tensor s, Tensor q) {
  bool is_f64 = s.type() == kF64;
  int direct_terms = is_f64 ? 10 : 5;
  Tensor exponent = -s;
  Tensor a = q + direct_terms;
  Tensor inverse_square = 1 / (a * a);
  Tensor tail = FullLike(s, 0);
  for (int k = is_f64 ? std::size(kBernoulli) : 5; k >= 1; --k) {
    Tensor growth = (s + (2 * k - 1)) * inverse_square;
    tail = tail * (s + 2 * k) * growth + kBernoulli[k - 1] / std::tgamma(2 * k + 1);
  }
  tail = tail * (s / a) + 0.5;
  Tensor last = Binary(kPower, a, exponent);
  Tensor sum = last * tail;
  sum = Select(Eq(last, 0), 0, sum);  // The tail may have overflowed.
  Tensor rest = 1 - s;
  sum = sum - Binary(kPower, a, rest) / rest;
  for (int k = direct_terms - 1; k >= 0; --k) sum = sum + Binary(kPower, q + k, exponent);
  return sum;
}

struct LibraryCall {
  absl::string_view target;
  Tensor (*function)(Tensor x);
};

constexpr LibraryCall kLibraryCalls[] = {
    {"cpu_lgamma_ffi", LogGamma},
    {"cu_lgamma_ffi", LogGamma},
    {"cpu_digamma_ffi", Digamma},
    {"cu_digamma_ffi", Digamma},
};

const LibraryCall* FindCall(const Instruction& instruction) {
  if (instruction.opcode != kCustomCall) return nullptr;
  const auto* call = std::ranges::find(kLibraryCalls, instruction.as<CustomCallAttrs>().target,
                                       &LibraryCall::target);
  return call == std::end(kLibraryCalls) ? nullptr : call;
}

}  // namespace

Tensor Erfc(Tensor x) {
  Tensor wide = Widened(x);
  Tensor a = Min(Abs(wide), wide.type() == kF64 ? 28 : 10.5);
  Tensor t = 1 / (a + 2);
  Tensor factor = Approximate(kErfc, (a - 2) * t) * t;
  // The exponential would magnify the rounding of the square.
  Tensor square = a * a;
  factor = factor - factor * Fma(a, a, -square);
  Tensor tail = Exp(-square) * factor;
  Tensor reflected = 2 - tail;
  return Convert(Select(wide < 0, reflected, tail), x.type());
}

Tensor ErfInverse(Tensor x) {
  Tensor wide = Widened(x);
  Tensor below = 1 - wide;
  Tensor distance = below * (1 + wide);
  Tensor u = Sqrt(9 - Log(distance));
  Tensor central = Approximate(kCentralErfInverse, u);
  Tensor outer = Approximate(kOuterErfInverse, u);
  Tensor factor = Select(u < 4, central, outer);
  return Convert(wide * Select(Eq(distance, 0), kInfinity, factor), x.type());
}

Tensor BesselI1e(Tensor x) {
  Tensor wide = Widened(x);
  Tensor a = Abs(wide);
  Tensor t = 1 / (a + 4);
  Tensor small = Approximate(kSmallBessel, (a - 4) * t) * t * t * wide;
  Tensor large = Approximate(kLargeBessel, 8 / a);
  large = large / Sqrt(a);
  large = large * Unary(kSign, wide);
  return Convert(Select(a < 8, small, large), x.type());
}

// gamma(-a) = -pi / (a sin(pi a) gamma(a))
Tensor LogGamma(Tensor x) {
  Tensor wide = Widened(x);
  Tensor a = Abs(wide);
  Tensor positive = LogGammaOfPositive(a);
  Tensor negative = -Log(Unary(kSin, Abs(a - Round(a)) * pi) * (1 / pi));
  negative = negative - (positive + Log(a));
  negative = Select(IsWhole(a), kInfinity, negative);
  return Convert(Select(wide < 0, negative, positive), x.type());
}

// digamma(-a) = digamma(a) + 1 / a + pi / tan(pi a)
Tensor Digamma(Tensor x) {
  Tensor wide = Widened(x);
  Tensor a = Abs(wide);
  Tensor positive = DigammaOfPositive(a);
  Tensor inverse = 1 / wide;
  Tensor negative = pi / Unary(kTan, (a - Round(a)) * pi);
  negative = negative + (positive - inverse);
  negative = Select(IsWhole(a), kNan, negative);
  Tensor result = Select(wide < 0, negative, positive);
  Tensor pole = -inverse;
  return Convert(Select(Eq(wide, 0), pole, result), x.type());
}

// Where q is negative, the terms before its fraction f are those from 1 - f to -q, but for their
// sign.
Tensor Zeta(Tensor s, Tensor q) {
  ElementType type = s.type();
  s = Widened(s);
  q = Widened(q);
  Tensor is_reflected = q <= 0;
  Tensor is_even = IsEven(s);
  Tensor floor = Unary(kFloor, q);
  Tensor sum = ZetaOfPositive(s, Select(is_reflected, q - floor, q));
  Tensor mirrored = ZetaOfPositive(s, floor + 1 - q);
  mirrored = mirrored - ZetaOfPositive(s, 1 - q);
  Tensor reflected = sum + Select(is_even, mirrored, -mirrored);
  reflected = Select(IsWhole(s), reflected, kNan);
  Tensor pole = Select(is_even, FullLike(s, kInfinity), kNan);
  reflected = Select(IsWhole(q), pole, reflected);
  sum = Select(is_reflected, reflected, sum);
  sum = Select(s < 1, kNan, sum);
  return Convert(Select(Eq(s, 1), kInfinity, sum), type);
}

// (-1)^(n + 1) n! zeta(n + 1, x)
Tensor Polygamma(Tensor n, Tensor x) {
  ElementType type = x.type();
  n = Widened(n);
  x = Widened(x);
  Tensor s = n + 1;
  Tensor factorial = Round(Convert(Exp(LogGammaOfPositive(Convert(s, kF64))), x.type()));
  Tensor result = Zeta(s, x) * factorial;
  Tensor negated = -result;
  result = Select(IsEven(n), negated, result);
  Tensor digamma = Digamma(x);
  result = Select(Eq(n, 0), digamma, result);
  return Convert(Select(Eq(Abs(Round(n)), n), result, kNan), type);
}

// On the bits, since comparing floats may take a subnormal one for zero.
Tensor NextAfter(Tensor from, Tensor toward) {
  const FloatFormat& format = FormatOf(from.type());
  ElementType bits_type = UnsignedType(BitWidth(from.type()));
  ElementType key_type = from.type() == kF64 ? kS64 : kS32;
  uint64_t sign = uint64_t{1} << (format.exponent_bits + format.mantissa_bits);
  // Consecutive floats have consecutive keys, and both zeros have 0.
  auto key_of = [&](Tensor x) {
    Tensor bits = Convert(BitcastConvert(x, bits_type), key_type);
    Tensor magnitude = bits & (sign - 1);
    Tensor negated = -magnitude;
    return Select(Eq(bits, magnitude), magnitude, negated);
  };
  Tensor start = key_of(from);
  Tensor end = key_of(toward);
  Tensor next = start + Select(start < end, FullLike(start, 1), -1);
  Tensor is_negative = (format.has_negative_zero() ? Min(start, next) : next) < 0;
  Tensor bits = Abs(next);
  bits = bits | Select(is_negative, FullLike(start, sign), 0);
  Tensor result = BitcastConvert(Convert(bits, bits_type), from.type());
  result = Select(Eq(start, end), toward, result);
  result = Select(Ne(toward, toward), toward, result);
  return Select(Ne(from, from), from, result);
}

bool IsSpecialFunctionCall(const Instruction& instruction) {
  return FindCall(instruction) != nullptr;
}

absl::StatusOr<Tensor> ExpandSpecialFunctionCall(Tensor call) {
  Tensors operands = call.operands();
  if (operands.size() != 1 || operands[0].shape() != call.shape() || !IsFloat(call.type())) {
    return ErrorAt(call.instruction(),
                   "calls `%s`, which takes one array of floats and gives its like",
                   call.attrs<CustomCallAttrs>().target);
  }
  return FindCall(call.instruction())->function(operands[0]);
}

}  // namespace xjitc
