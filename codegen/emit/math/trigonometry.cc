// Sine, cosine, tangent and their inverses.

#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/angle.h"
#include "codegen/emit/math/coefficients.h"
#include "codegen/emit/math/double_word.h"
#include "codegen/emit/math/math.h"
#include "codegen/emit/subroutine.h"

namespace xjitc {
namespace {

struct PeriodicFunction {
  const char* name;
  bool is_odd;
  // The function's value, negated where `sign_bit` is set.
  Value (*of_reduced)(const ReducedAngle& angle, Value sign_bit);
};

Value IsOdd(Value integer) { return Ne(integer & 1, 0); }
Value NoSign(Value x) { return x.emitter().Constant(UnsignedType(BitWidth(x.type())), 0); }

// The sign goes into the factor that is ready first, so that it adds nothing to the latency.
Value SinOfReduced(const ReducedAngle& angle, Value sign_bit) {
  auto [quarter_turns, r] = angle;
  Value is_cosine = IsOdd(quarter_turns);
  sign_bit = sign_bit ^ SignBit(quarter_turns << (BitWidth(r.type()) - 2));
  Value factor = FlipSign(Select(is_cosine, 1, r), sign_bit);
  Value square = r * r;
  Value sine = Evaluate(kSinPolynomial, square);
  return factor * Select(is_cosine, Evaluate(kCosPolynomial, square), sine);
}

Value CosOfReduced(const ReducedAngle& angle, Value sign_bit) {
  return SinOfReduced({angle.quarter_turns + 1, angle.rest}, sign_bit);
}

Value TanOfReduced(const ReducedAngle& angle, Value sign_bit) {
  Value tangent = FlipSign(EvaluateOdd(kTanPolynomial, angle.rest), sign_bit);
  Value turned = -1 / tangent;
  return Select(IsOdd(angle.quarter_turns), turned, tangent);
}

// One lane at a time and in f64, through a function that all uses in a unit share.
Value OfHugeAngles(const PeriodicFunction& function, Value x) {
  Emitter& emitter = x.emitter();
  auto of_scalar = [&](Value angle) {
    Value result = CallRareFunction(function.name, Cast(angle, kF64), [&](Value huge) {
      return function.of_reduced(ReduceHugeAngle(huge), NoSign(huge));
    });
    return Cast(result, x.type());
  };
  if (x.lanes() == 1) return of_scalar(x);
  Variable results(x);
  emitter.For(x.lanes(), [&](Value lane) {
    Value result = of_scalar(ExtractLane(results.Get(), lane));
    results.Set(InsertLane(results.Get(), lane, result));
  });
  return results.Get();
}

Value OfAnyAngle(const PeriodicFunction& function, Value x) {
  Value a = Abs(x);
  double limit = LargestSimpleAngle(a);
  Value sign_bit = function.is_odd ? SignBit(x) : NoSign(x);
  Value usual = function.of_reduced(ReduceAngle(a), sign_bit);
  Value is_huge = a > limit;
  return x.emitter().Unless(AnyLane(is_huge), usual, [&] {
    Value rare = FlipSign(OfHugeAngles(function, Max(a, limit)), sign_bit);
    rare = Select(IsFinite(a), rare, kNan);
    return Select(is_huge, rare, usual);
  });
}

// k pi/2 + x, for k of 1 or 2.
Value AddQuarterTurns(int k, Value x) {
  return x + k * kHalfPi.low.For(x) + k * kHalfPi.high.For(x);
}

// The arcsine of x if that is at most a half in magnitude. Otherwise it is half the arccosine of
// |x|, which is asin(sqrt((1 - |x|) / 2)).
Value SmallArcsine(Value x, Value is_small) {
  Value folded = Sqrt(MulAdd(Abs(x), -0.5, 0.5));
  return EvaluateOdd(kAsinPolynomial, Select(is_small, x, folded));
}

}  // namespace

Value Sin(Value x) { return OfAnyAngle({"sin_of_huge", /*is_odd=*/true, SinOfReduced}, x); }
Value Cos(Value x) { return OfAnyAngle({"cos_of_huge", /*is_odd=*/false, CosOfReduced}, x); }
Value Tan(Value x) { return OfAnyAngle({"tan_of_huge", /*is_odd=*/true, TanOfReduced}, x); }

Value Asin(Value x) {
  Value is_small = Abs(x) <= 0.5;
  Value angle = SmallArcsine(x, is_small);
  return Select(is_small, angle, CopySign(AddQuarterTurns(1, angle * -2), x));
}

Value Acos(Value x) {
  Value is_small = Abs(x) <= 0.5;
  Value angle = SmallArcsine(x, is_small);
  Value twice = angle + angle;
  Value obtuse = AddQuarterTurns(2, -twice);
  Value outer = Select(x < 0, obtuse, twice);
  return Select(is_small, AddQuarterTurns(1, -angle), outer);
}

// Folds the plane into the first eighth of a turn, and unfolds the angle found there.
Value Atan2(Value y, Value x) {
  Value height = Abs(y);
  Value width = Abs(x);
  Value is_steep = height > width;
  Value shorter = Select(is_steep, width, height);
  Value slope = shorter / Select(is_steep, height, width);
  // Two zeros, or two infinities.
  Value of_equals = Cast(width > 0, x.type());
  slope = Select(Eq(height, width), of_equals, slope);
  Value angle = EvaluateOdd(kAtanPolynomial, slope);
  angle = Select(is_steep, AddQuarterTurns(1, -angle), angle);
  Value mirrored = AddQuarterTurns(2, -angle);
  return CopySign(Select(Ne(SignBit(x), 0), mirrored, angle), y);
}

}  // namespace xjitc
