// Sine, cosine, tangent and their inverses.

#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/angle.h"
#include "codegen/emit/math/coefficients.h"
#include "codegen/emit/math/double_word.h"
#include "codegen/emit/math/math.h"
#include "codegen/emit/subroutine.h"

namespace xjitc {
namespace {

// A function of an angle that is not negative.
struct PeriodicFunction {
  const char* name;
  Value (*of_reduced)(const ReducedAngle& angle);
};

Value IsOdd(Value integer) { return Ne(integer & 1, 0); }

Value SinOfReduced(const ReducedAngle& angle) {
  auto [quarter_turns, r] = angle;
  Value square = r * r;
  Value sine = r * Evaluate(kSinPolynomial, square);
  Value cosine = Evaluate(kCosPolynomial, square);
  Value magnitude = Select(IsOdd(quarter_turns), cosine, sine);
  return FlipSign(magnitude, SignBit(quarter_turns << (BitWidth(r.type()) - 2)));
}

Value CosOfReduced(const ReducedAngle& angle) {
  return SinOfReduced({angle.quarter_turns + 1, angle.rest});
}

Value TanOfReduced(const ReducedAngle& angle) {
  Value tangent = EvaluateOdd(kTanPolynomial, angle.rest);
  Value turned = -1 / tangent;
  return Select(IsOdd(angle.quarter_turns), turned, tangent);
}

// One lane at a time and in f64, through a function that all uses in a unit share.
Value OfHugeAngles(const PeriodicFunction& function, Value x) {
  Emitter& emitter = x.emitter();
  auto of_scalar = [&](Value angle) {
    Value result = CallRareFunction(function.name, Cast(angle, kF64), [&](Value huge) {
      NoContraction exact(huge.emitter());
      return function.of_reduced(ReduceHugeAngle(huge));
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

Value OfMagnitude(const PeriodicFunction& function, Value x) {
  Value a = Abs(x);
  double limit = LargestSimpleAngle(a);
  Value usual = function.of_reduced(ReduceAngle(a));
  Value is_huge = a > limit;
  return x.emitter().Unless(AnyLane(is_huge), usual, [&] {
    Value rare = OfHugeAngles(function, Max(a, limit));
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

Value Sin(Value x) {
  Value result = OfMagnitude({"sin_of_huge", SinOfReduced}, x);
  return FlipSign(result, SignBit(x));
}

Value Cos(Value x) { return OfMagnitude({"cos_of_huge", CosOfReduced}, x); }

Value Tan(Value x) {
  Value result = OfMagnitude({"tan_of_huge", TanOfReduced}, x);
  return FlipSign(result, SignBit(x));
}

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
