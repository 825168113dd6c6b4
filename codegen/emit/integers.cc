#include "codegen/emit/integers.h"

#include "codegen/emit/emitter.h"
#include "codegen/emit/float_bits.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"

namespace xjitc {
namespace {

// CPUs divide integers one lane at a time, but floats a vector at a time, and a float with twice
// the bits gives the same quotient.
Value Quotient(Value a, Value b) {
  int width = BitWidth(a.type());
  if (a.lanes() == 1 || width == 64 || b.AsConstant() || a.emitter().target().is_gpu()) {
    return a / b;
  }
  ElementType real = width == 32 ? kF64 : kF32;
  Value dividend = Cast(a, real);
  // All lanes can share a reciprocal. Its excess outweighs the rounding, so that a whole quotient
  // is reached, and is too small to lift any other to the next whole number.
  double above_one = 1 + (width == 32 ? 0x1p-48 : 0x1p-20);
  Value quotient =
      b.lanes() == 1 ? dividend * (above_one / Cast(b, real)) : dividend / Cast(b, real);
  return Cast(Cast(quotient, width == 32 ? a.type() : kS32), a.type());
}

// Anything where `b` is 0.
Value WrappingQuotient(Value a, Value b) {
  if (b.lanes() > 1 && llvm::getSplatValue(b.raw()) != nullptr) b = ExtractLane(b, 0);
  Value divisor = Select(Eq(b, 0), 1, b);
  if (!IsSigned(a.type())) return Quotient(a, divisor);
  Value negates = Eq(b, -1);
  Value quotient = Quotient(a, Select(negates, 1, divisor));
  return Select(negates, -a, quotient);
}

// By squaring, over the bits of an exponent that is not negative.
Value NaturalPower(Value base, Value exponent) {
  Emitter& emitter = base.emitter();
  Variable result(emitter.Constant(base.type(), 1, base.lanes()));
  Variable square(base);
  Variable bits_left(BitsOf(exponent));
  auto step = [&](Value bits) {
    Value factor = square.Get();
    Value product = result.Get();
    result.Set(product * Select(Ne(bits & 1, 0), factor, 1));
    square.Set(factor * factor);
    return bits >> 1;
  };
  if (exponent.AsConstant()) {
    for (Value bits = BitsOf(exponent); bits.AsConstant() != 0;) bits = step(bits);
  } else {
    emitter.While([&] { return AnyLane(Ne(bits_left.Get(), 0)); },
                  [&] { bits_left.Set(step(bits_left.Get())); });
  }
  return result.Get();
}

Value IsShort(Value count) { return BitsOf(count) < BitWidth(count.type()); }

// LLVM would merge a 64-bit shift and its `IsShort` test into one PTX shift, which takes only the
// low 32 bits of the count.
Value Usable(Value count) {
  bool is_at_risk = count.emitter().target().is_gpu() && BitWidth(count.type()) == 64;
  return is_at_risk ? count & 63 : count;
}

}  // namespace

Value DivideIntegers(Value a, Value b) {
  Value quotient = WrappingQuotient(a, b);
  return Select(Eq(b, 0), -1, quotient);
}

Value IntegerRemainder(Value a, Value b) { return a - WrappingQuotient(a, b) * b; }

Value IntegerPower(Value base, Value exponent) {
  if (!IsSigned(base.type())) return NaturalPower(base, exponent);
  Value is_negative = exponent < 0;
  Value power = NaturalPower(base, Select(is_negative, exponent & 1, exponent));
  return Select(is_negative & Ne(Abs(base), 1), 0, power);
}

Value MultiplyHigh(Value a, Value b) {
  llvm::IRBuilderBase& ir = a.emitter().ir();
  int width = BitWidth(a.type());
  llvm::Type* wide = a.raw()->getType()->getWithNewBitWidth(2 * width);
  llvm::Value* x = ir.CreateIntCast(a.raw(), wide, IsSigned(a.type()));
  llvm::Value* y = ir.CreateIntCast(b.raw(), wide, IsSigned(a.type()));
  llvm::Value* high = ir.CreateLShr(ir.CreateMul(x, y), width);
  return {a.emitter(), ir.CreateTrunc(high, a.raw()->getType()), a.type()};
}

Value ShiftLeft(Value x, Value count) {
  Value shifted = x << Usable(count);
  return Select(IsShort(count), shifted, 0);
}

Value ShiftRightLogical(Value x, Value count) {
  Value bits = BitsOf(x);
  Value shifted = Bitcast(bits >> BitsOf(Usable(count)), x.type());
  return Select(IsShort(count), shifted, 0);
}

Value ShiftRightArithmetic(Value x, Value count) {
  int width = BitWidth(x.type());
  Value bounded = Bitcast(Min(BitsOf(count), width - 1), SignedType(width));
  return Bitcast(Bitcast(x, SignedType(width)) >> bounded, x.type());
}

}  // namespace xjitc
