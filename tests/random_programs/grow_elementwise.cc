// Steps that add an element-wise op.

#include <cmath>

#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {

Tensor Grower::UnaryStep(Tensor x) {
  ElementType type = x.type();
  if (type == kPred) return ~x;
  if (IsComplex(type)) return Unary(random_.OneOf({kNegate, kReal, kImag, kAbs}), x);
  if (IsInteger(type)) return Unary(random_.OneOf({kNegate, kAbs, kSign, kNot, kClz, kPopcnt}), x);
  if (BitWidth(type) >= 16 && random_.Percent(10)) {
    ReducePrecisionAttrs attrs = {random_.Between(2, 11), random_.Between(0, 12)};
    return builder_.Op(kReducePrecision, {x}, attrs);
  }
  return Unary(random_.OneOf({kNegate, kNegate, kAbs, kSign, kFloor, kCeil, kRoundNearestAfz,
                              kRoundNearestEven}),
               x);
}

Tensor Grower::BinaryStep(Tensor x) {
  ElementType type = x.type();
  Opcode opcode = random_.OneOf({kAdd, kAdd, kSubtract, kMultiply});
  if (type == kPred) {
    opcode = random_.OneOf({kAnd, kOr, kXor, kXor});
  } else if (!IsComplex(type) && random_.Percent(30)) {
    opcode = random_.OneOf({kMaximum, kMinimum, kMaximum, kMinimum, kDivide, kDivide, kRemainder});
  } else if (IsInteger(type) && random_.Percent(35)) {
    opcode = random_.OneOf(
        {kAnd, kOr, kXor, kShiftLeft, kShiftRightArithmetic, kShiftRightLogical, kMulhi, kPower});
  }
  Tensor y;
  if (random_.Percent(30)) {  // The constants that rewrite rules look for.
    y = FullLike(x, random_.OneOf({0, 1, -1, 2, 3, 4, 7, 16}));
    if (IsFloat(type) && random_.Percent(30)) {
      y = FullLike(x, random_.OneOf<double>({-0.0, 0.5, 0.1, INFINITY}));
    }
  } else {
    y = Like(x);
  }
  if (random_.Percent(30)) std::swap(x, y);
  if ((type == kF32 || type == kF64) && random_.Percent(3)) return Fma(x, y, Like(x));
  return Binary(opcode, x, y);
}

Tensor Grower::MathStep(Tensor x) {
  if (IsComplex(x.type())) return Unary(random_.OneOf({kExp, kSin, kTanh}), x / (x * x + 17));
  if (!IsFloat(x.type())) x = Convert(x, FloatType());
  if (random_.Percent(15)) {
    if (random_.Percent(50))
      return Binary(kPower, x,
                    random_.OneOf({0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -1.5, 0.75, -0.2, 2.2}));
    Tensor y = Like(x);
    return Binary(random_.OneOf({kPower, kAtan2}), x, y);
  }
  if (random_.Percent(35)) {
    if (random_.Percent(85)) x = Abs(x) + 1;
    return Unary(random_.OneOf({kSqrt, kSqrt, kRsqrt, kLog, kLog2, kLog1p, kAcosh}), x);
  }
  if (random_.Percent(10)) return Unary(random_.OneOf({kAsin, kAcos, kAtanh}), x * 0.125);
  return Unary(random_.OneOf({kExp, kExp, kExp2, kTanh, kLogistic, kExpm1, kSin, kCos, kTan, kErf,
                              kCbrt, kSinh, kCosh, kAsinh}),
               x);
}

Tensor Grower::CompareStep(Tensor x) {
  if (IsFloat(x.type()) && random_.Percent(8)) return Unary(kIsFinite, x);
  auto direction = static_cast<Direction>(random_.Below(IsComplex(x.type()) ? 2 : 6));
  bool is_total = IsFloat(x.type()) && random_.Percent(15);
  Tensor y = random_.Percent(30) ? FullLike(x, random_.Between(-1, 4)) : Like(x);
  return Compare(direction, x, y, is_total ? CompareType::kTotalOrder : CompareType::kDefault);
}

Tensor Grower::SelectStep(Tensor x) {
  if (!IsComplex(x.type()) && random_.Percent(20)) {
    Tensor low = Operand(x.type(), random_.Percent(50) ? x.dims() : Dims());
    return builder_.Op(kClamp, {low, x, Operand(x.type(), low.dims())});
  }
  Tensor condition;
  if (x.rank() > 0 && random_.Percent(30)) {  // A mask, such as a triangle.
    Tensor position = Iota(builder_, kS32, x.dims(), AnyDimension(x));
    condition = random_.Percent(50) ? position <= Iota(builder_, kS32, x.dims(), AnyDimension(x))
                                    : CompareStep(position);
  } else {
    condition = random_.Percent(60) ? CompareStep(x) : Operand(kPred, x.dims());
  }
  Tensor y = Like(x);
  return random_.Percent(50) ? Select(condition, x, y) : Select(condition, y, x);
}

Tensor Grower::ConvertStep(Tensor x) {
  ElementType type =
      random_.Percent(70) ? AnyType() : random_.OneOf({kF32, kS32, kS8, kU16, kBF16});
  if (IsComplex(type) && !IsComplex(x.type())) {
    x = Convert(x, RealType(type));
    return builder_.Op(kMakeComplex, {x, Like(x)});
  }
  return Convert(x, type);
}

// To integers alone: other bits would make floats that a machine may flush to zero.
Tensor Grower::BitcastStep(Tensor x) {
  if (x.type() == kPred || IsComplex(x.type())) return x;
  int width = BitWidth(x.type());
  if (x.rank() > 0 && x.dim(-1) == 2 && width < 64) {
    width *= 2;
  } else if (width > 8 && Fits(Join(x.dims(), {2})) && random_.Percent(30)) {
    width /= 2;
  }
  ElementType type = random_.Percent(50) ? SignedType(width) : UnsignedType(width);
  return builder_.Op(kBitcastConvert, {x}, {}, Shape::Array(type));
}

}  // namespace xjitc::random_programs
