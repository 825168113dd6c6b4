// The math library against the C library's `long double` functions, over the whole range of f32
// and f64. The disabled test is a far denser sweep, which prints the table of docs/numerics.md.

#include <bit>
#include <cmath>
#include <iostream>
#include <random>

#include "codegen/emit/elementwise.h"
#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/math.h"
#include "gtest/gtest.h"
#include "tests/support/lanewise.h"

namespace xjitc {
namespace {

using Wide = long double;

struct Function {
  Opcode opcode;
  Wide (*unary)(Wide) = nullptr;
  Wide (*binary)(Wide, Wide) = nullptr;
  double bound_ulps = 4;
};

const Function kFunctions[] = {
    {kExp, expl},
    {kExp2, exp2l},
    {kExpm1, expm1l},
    {kLogistic, [](Wide x) { return 1 / (1 + expl(-x)); }},
    {kTanh, tanhl},
    {kSinh, sinhl},
    {kCosh, coshl},
    {kErf, erfl},
    {kLog, logl},
    {kLog1p, log1pl},
    {kLog2, log2l},
    {kAsinh, asinhl},
    {kAcosh, acoshl},
    {kAtanh, atanhl},
    {kSin, sinl},
    {kCos, cosl},
    {kTan, tanl},
    {kAsin, asinl},
    {kAcos, acosl},
    {kAtan2, nullptr, atan2l},
    {kPower, nullptr, powl},
    {kCbrt, cbrtl},
    {kRsqrt, [](Wide x) { return 1 / sqrtl(x); }},
    {kSqrt, sqrtl, nullptr, 0.501},
    {kRemainder, nullptr, fmodl, 0},
    {kFloor, floorl, nullptr, 0},
    {kCeil, ceill, nullptr, 0},
    {kRoundNearestAfz, roundl, nullptr, 0},
    {kRoundNearestEven, rintl, nullptr, 0},
};

template <typename T>
constexpr ElementType kTypeOf = sizeof(T) == 4 ? kF32 : kF64;

template <typename T>
std::vector<T> SpecialValues() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  // The last two are the f32 and the f64 that lie closest to a multiple of pi/2.
  for (Wide x : std::initializer_list<Wide>{0,
                                            0.5,
                                            1,
                                            1.5,
                                            2,
                                            2.5,
                                            3,
                                            8,
                                            27,
                                            M_PI / 2,
                                            M_PI,
                                            1 - Limits::epsilon() / 2,
                                            0.5 - Limits::epsilon() / 4,
                                            1 / Limits::epsilon() + 1,
                                            Limits::min(),
                                            Limits::max(),
                                            Limits::infinity(),
                                            logl(Limits::max()) - 1e-4,
                                            logl(Limits::min()) + 1e-4,
                                            logl(Limits::max()) + 0.69,
                                            0x1.f37c8ap+95,
                                            0x1.6ac5b262ca1ffp+849}) {
    values.insert(values.end(), {static_cast<T>(x), static_cast<T>(-x)});
  }
  return values;
}

// In turn: any exponent, moderate exponents, close to 1, close to a multiple of pi/2, and spread
// evenly where the reductions change their step.
template <typename T>
T RandomValue(std::mt19937_64& random) {
  auto uniform = [&](double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53);
  };
  double sign = random() % 2 ? 1 : -1;
  int top = std::numeric_limits<T>::max_exponent;
  switch (random() % 7) {
    case 0:
      return sign * std::exp2(uniform(2 - top, top - 0.001));
    case 1:
      return sign * std::exp2(uniform(-26, 44));
    case 2:
      return sign * (1 + uniform(-1, 1) * std::exp2(uniform(-std::numeric_limits<T>::digits, 0)));
    case 3:
      return std::round(std::exp2(uniform(0, 42))) * std::numbers::pi_v<Wide> / 2;
    case 4:
      return uniform(-top, top) * 0.7;
    case 5:
      return uniform(-8, 8);
    default:
      return uniform(-1, 1);
  }
}

template <typename T>
struct Samples {
  std::vector<T> x;
  std::vector<T> y;
};

template <typename T>
Samples<T> MakeSamples(Opcode opcode, int random_count) {
  Samples<T> samples;
  for (T x : SpecialValues<T>()) {
    for (T y : SpecialValues<T>()) {
      samples.x.push_back(x);
      samples.y.push_back(y);
    }
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < random_count; ++i) {
    T x = RandomValue<T>(random);
    T y = RandomValue<T>(random);
    // Most pairs would overflow or be undefined.
    if (opcode == kPower && i % 4 != 0) x = std::abs(x), y /= std::log(x);
    samples.x.push_back(x);
    samples.y.push_back(y);
  }
  return samples;
}

// A subnormal result may be flushed.
template <typename T>
double ErrorInUlps(T got, Wide want) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(want) || std::isnan(got))
    return std::isnan(want) == std::isnan(got) ? 0 : kInfinity;
  if (std::signbit(want) != std::signbit(got)) return kInfinity;
  if (got == static_cast<T>(want) && std::isinf(got)) return 0;
  if (got == 0 && std::abs(want) <= Limits::min() * (1 + 4 * Limits::epsilon())) return 0;
  int exponent = std::ilogb(std::max<Wide>(std::abs(want), Limits::min()));
  double error = std::ldexp(std::abs(got - want), Limits::digits - 1 - exponent);
  return std::isnan(error) ? kInfinity : error;
}

template <typename T>
Literal Apply(const Flavor& flavor, const Samples<T>& samples, Expression expression) {
  Shape shape = Shape::Array(kTypeOf<T>, {std::ssize(samples.x)});
  return ApplyLanewise(
      flavor, {Literal::FromVector(shape, samples.x), Literal::FromVector(shape, samples.y)},
      kTypeOf<T>, expression);
}

template <typename T>
Literal Apply(const Flavor& flavor, const Samples<T>& samples, const Function& function) {
  return Apply(flavor, samples, [&](const Values& in) {
    return EmitElementwise(function.opcode, function.unary ? Values{in[0]} : in);
  });
}

template <typename T>
std::vector<Wide> Reference(const Function& function, const Samples<T>& samples) {
  std::vector<Wide> want;
  for (size_t i = 0; i < samples.x.size(); ++i) {
    want.push_back(function.unary ? function.unary(samples.x[i])
                                  : function.binary(samples.x[i], samples.y[i]));
  }
  return want;
}

template <typename T>
double ExpectWithinBound(const Literal& result, const std::vector<Wide>& want,
                         const Samples<T>& samples, double bound_ulps) {
  const T* got = reinterpret_cast<const T*>(result.bytes().data());
  double worst = 0;
  size_t at = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    if (double error = ErrorInUlps(got[i], want[i]); error > worst) worst = error, at = i;
  }
  EXPECT_LE(worst, bound_ulps) << absl::StrFormat("%s at %.17g, %.17g: got %.17g, want %.20g",
                                                  Spelling(kTypeOf<T>), samples.x[at],
                                                  samples.y[at], got[at], want[at]);
  return worst;
}

// Returns the largest error on each flavor, as cells of a table.
template <typename T>
std::string Sweep(const Function& function, int random_count) {
  Samples<T> samples = MakeSamples<T>(function.opcode, random_count);
  std::vector<Wide> want = Reference(function, samples);
  std::string cells;
  for (const Flavor& flavor : VectorFlavors()) {
    SCOPED_TRACE(testing::Message() << Spelling(function.opcode) << " on " << flavor);
    Literal got = Apply(flavor, samples, function);
    absl::StrAppendFormat(&cells, " %.2f |",
                          ExpectWithinBound(got, want, samples, function.bound_ulps));
  }
  return cells;
}

TEST(Math, StaysWithinItsBounds) {
  for (const Function& function : kFunctions) {
    Sweep<float>(function, 10'000);
    Sweep<double>(function, 10'000);
  }
}

TEST(Math, DISABLED_StaysWithinItsBoundsOnADenseSweep) {
  constexpr int kCount = 2'000'000;
  for (const Function& function : kFunctions) {
    std::string cells = Sweep<float>(function, kCount);
    cells += Sweep<double>(function, kCount);
    std::cout << "| `" << Spelling(function.opcode) << "` |" << cells << std::endl;
  }
}

TEST(Math, GivesTheSameBitsAtEveryLaneCount) {
  for (const Function& function : kFunctions) {
    Samples<float> samples = MakeSamples<float>(function.opcode, 1000);
    Literal alone = Apply({.lanes = 1}, samples, function);
    Literal together = Apply({.lanes = 21}, samples, function);
    for (size_t i = 0; i < samples.x.size(); ++i) {
      if (std::isnan(alone.GetDouble(i)) && std::isnan(together.GetDouble(i))) continue;
      ASSERT_EQ(alone.GetBits(i), together.GetBits(i)) << Spelling(function.opcode);
    }
  }
}

TEST(Math, BoundedFunctionsStayWithinOne) {
  for (Opcode opcode : {kTanh, kErf, kSin, kCos, kLogistic}) {
    Samples<float> samples = MakeSamples<float>(opcode, 50'000);
    Literal got = Apply(VectorFlavors()[0], samples,
                        [&](const Values& in) { return EmitElementwise(opcode, {in[0]}); });
    for (size_t i = 0; i < samples.x.size(); ++i) {
      ASSERT_FALSE(std::abs(got.GetDouble(i)) > 1) << Spelling(opcode) << " " << samples.x[i];
    }
  }
}

template <typename T>
void ExpectConstantPowersWithinBound(const Flavor& flavor) {
  Samples<T> samples = MakeSamples<T>(kLog, 2'000);
  for (T exponent : {-2.49, -2.0, -1.5, -0.2, 0.0, 0.02, 1 / 2.4, 0.5, 0.999, 2.49, 2.51, 5.0}) {
    SCOPED_TRACE(exponent);
    std::ranges::fill(samples.y, exponent);
    Literal got = Apply(flavor, samples, [&](const Values& in) {
      return PowOfFixedExponent(in[0], in[0].emitter().Constant(kTypeOf<T>, exponent));
    });
    ExpectWithinBound(got, Reference({kPower, nullptr, powl}, samples), samples, 4);
  }
}

TEST(Math, PowersOfAConstantExponentStayWithinTheBound) {
  for (const Flavor& flavor : VectorFlavors()) {
    SCOPED_TRACE(flavor);
    ExpectConstantPowersWithinBound<float>(flavor);
    ExpectConstantPowersWithinBound<double>(flavor);
  }
}

template <typename T>
void ExpectExactPowersAndRoots(const Flavor& flavor) {
  Samples<T> powers;
  Samples<T> cubes;
  for (int base = 2; base < 256; ++base) {
    for (int exponent = 1; std::pow(base, exponent) < 0x1p24; ++exponent) {
      powers.x.push_back(base);
      powers.y.push_back(exponent);
    }
    cubes.x.push_back(base * base * base);
    cubes.y.push_back(base);
  }
  ExpectWithinBound(Apply(flavor, powers, Function{kPower}),
                    Reference({kPower, nullptr, powl}, powers), powers, 0);
  ExpectWithinBound(Apply(flavor, cubes, Function{kCbrt, cbrtl}), {cubes.y.begin(), cubes.y.end()},
                    cubes, 0);
}

TEST(Math, WholePowersAndCubeRootsAreExact) {
  for (const Flavor& flavor : VectorFlavors()) {
    SCOPED_TRACE(flavor);
    ExpectExactPowersAndRoots<float>(flavor);
    ExpectExactPowersAndRoots<double>(flavor);
  }
}

}  // namespace
}  // namespace xjitc
