// The shape rules of element-wise ops, and which element types each accepts.

#include <algorithm>
#include <initializer_list>

#include "ir/hlo/shape_rules/rules.h"

namespace xjitc::shape_rules {
namespace {

bool IsAnyOf(Opcode opcode, std::initializer_list<Opcode> opcodes) {
  return std::ranges::count(opcodes, opcode) > 0;
}

// The shape that all operands have.
absl::StatusOr<Shape> CommonShape(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  Shape shape = WithType(use.operand(0), use.operand(0).type);
  for (int64_t i = 1; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectSameType(0, i));
    RETURN_IF_ERROR(use.ExpectSameDims(0, i));
    shape.dynamic_mask |= use.operand(i).dynamic_mask;
  }
  return shape;
}

// `CommonShape`, if the op is `defined` for the operands' type. `domain` says for which it is.
absl::StatusOr<Shape> CommonShapeIf(const Use& use, bool defined, absl::string_view domain) {
  ASSIGN_OR_RETURN(Shape shape, CommonShape(use));
  if (defined) return shape;
  return use.Error("applies `%s` to %s, but it works on %s", Spelling(use.opcode()),
                   use.Describe(0), domain);
}

absl::StatusOr<Shape> CommonRealFloatShape(const Use& use) {
  return CommonShapeIf(use, IsFloat(use.operand(0).type), "real floating-point numbers");
}

bool AppliesTo(CompareType comparison, ElementType type) {
  switch (comparison) {
    case CompareType::kDefault:
      return true;
    case CompareType::kFloat:
      return IsFloat(type) || IsComplex(type);
    case CompareType::kTotalOrder:
      return !IsComplex(type);
    case CompareType::kSigned:
      return IsSigned(type);
    case CompareType::kUnsigned:
      return IsUnsigned(type) || type == kPred;
  }
  return false;
}

}  // namespace

absl::StatusOr<Shape> InferArithmetic(const Use& use) {
  ElementType type = use.operand(0).type;
  if (type == kPred) {
    return CommonShapeIf(use, IsAnyOf(use.opcode(), {kAdd, kMultiply, kMaximum, kMinimum}),
                         "numbers");
  }
  bool needs_order = IsAnyOf(use.opcode(), {kRemainder, kMaximum, kMinimum});
  return CommonShapeIf(use, !(needs_order && IsComplex(type)), "real numbers");
}

absl::StatusOr<Shape> InferFloatMath(const Use& use) {
  if (IsAnyOf(use.opcode(),
              {kCeil, kFloor, kRoundNearestAfz, kRoundNearestEven, kErf, kCbrt, kFma})) {
    return CommonRealFloatShape(use);
  }
  ElementType type = use.operand(0).type;
  return CommonShapeIf(use, IsFloat(type) || IsComplex(type), "floating-point and complex numbers");
}

absl::StatusOr<Shape> InferLogical(const Use& use) {
  ElementType type = use.operand(0).type;
  return CommonShapeIf(use, type == kPred || IsInteger(type), "integers and pred");
}

absl::StatusOr<Shape> InferIntegerMath(const Use& use) {
  return CommonShapeIf(use, IsInteger(use.operand(0).type), "integers");
}

absl::StatusOr<Shape> InferRealPart(const Use& use) {
  ElementType type = use.operand(0).type;
  ASSIGN_OR_RETURN(Shape shape, use.opcode() == kAbs ? CommonShapeIf(use, type != kPred, "numbers")
                                                     : InferFloatMath(use));
  return WithType(shape, RealType(type));
}

absl::StatusOr<Shape> InferMakeComplex(const Use& use) {
  ElementType type = use.operand(0).type;
  ASSIGN_OR_RETURN(Shape shape, CommonShapeIf(use, type == kF32 || type == kF64, "f32 and f64"));
  return WithType(shape, ComplexType(type));
}

absl::StatusOr<Shape> InferCompare(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, CommonShape(use));
  const auto& attrs = use.attrs<CompareAttrs>();
  if (IsComplex(shape.type) && attrs.direction != Direction::kEq &&
      attrs.direction != Direction::kNe) {
    return use.Error("orders complex numbers, which can only be compared with EQ and NE");
  }
  if (attrs.order == CompareOrder::kWeak && !IsFloat(shape.type)) {
    return use.Error("has a weak `order`, which does not apply to %s", use.Describe(0));
  }
  if (!AppliesTo(attrs.type, shape.type)) {
    return use.Error("has a comparison `type` that does not apply to %s", use.Describe(0))
        .Hint("leave `type` out, and it follows from the operands");
  }
  return WithType(shape, kPred);
}

absl::StatusOr<Shape> InferIsFinite(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, CommonRealFloatShape(use));
  return WithType(shape, kPred);
}

absl::StatusOr<Shape> InferSelect(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  RETURN_IF_ERROR(use.ExpectSameType(1, 2));
  RETURN_IF_ERROR(use.ExpectSameDims(1, 2));
  if (use.operand(0) != Shape::Array(kPred)) {
    RETURN_IF_ERROR(use.ExpectOperand(0, WithType(use.operand(1), kPred), "its condition"));
  }
  Shape shape = WithType(use.operand(1), use.operand(1).type);
  shape.dynamic_mask |= use.operand(0).dynamic_mask | use.operand(2).dynamic_mask;
  return shape;
}

absl::StatusOr<Shape> InferClamp(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  for (int64_t bound : {0, 2}) {
    RETURN_IF_ERROR(use.ExpectSameType(bound, 1));
    if (use.operand(bound).rank() > 0) RETURN_IF_ERROR(use.ExpectSameDims(bound, 1));
  }
  const Shape& x = use.operand(1);
  if (IsComplex(x.type)) return use.Error("clamps complex numbers, which have no order");
  return WithType(x, x.type);
}

absl::StatusOr<Shape> InferConvert(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  RETURN_IF_ERROR(use.ExpectDeclaredArray());
  return WithType(use.operand(0), use.declared().type);
}

absl::StatusOr<Shape> InferBitcastConvert(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, InferConvert(use));
  ElementType source = use.operand(0).type;
  int from = StoredWidth(source);
  int to = StoredWidth(shape.type);
  if (IsComplex(source) != IsComplex(shape.type) || std::max(from, to) % std::min(from, to) != 0) {
    return use.Error("cannot read the bits of %s as %s", use.Describe(0), Spelling(shape.type));
  }
  if (from > to) shape.dims.push_back(from / to);
  if (from >= to) return shape;
  if (shape.dims.empty() || shape.dims.back() != to / from) {
    return use.Error("joins %d elements into each %s, so %s needs a last dimension of that size",
                     to / from, Spelling(shape.type), use.Describe(0));
  }
  return PickDimensions(shape, Sequence(0, shape.rank() - 1));
}

absl::StatusOr<Shape> InferReducePrecision(const Use& use) {
  const auto& attrs = use.attrs<ReducePrecisionAttrs>();
  RETURN_IF_ERROR(use.ExpectInRange("`exponent_bits`", attrs.exponent_bits, 1, INT32_MAX));
  RETURN_IF_ERROR(use.ExpectInRange("`mantissa_bits`", attrs.mantissa_bits, 0, INT32_MAX));
  return CommonRealFloatShape(use);
}

absl::StatusOr<Shape> InferStochasticConvert(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, InferConvert(use));
  RETURN_IF_ERROR(use.ExpectSameDims(0, 1));
  ElementType x = use.operand(0).type;
  ElementType random = use.operand(1).type;
  if (!IsFloat(x) || !IsUnsigned(random) || BitWidth(x) != BitWidth(random)) {
    return use.Error("needs floats and unsigned integers of the same width, but gets %s and %s",
                     use.Describe(0), use.Describe(1));
  }
  return shape;
}

absl::StatusOr<Shape> InferMap(const Use& use) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(1));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const auto& attrs = use.attrs<ReduceAttrs>();
  if (!attrs.dimensions.empty() && attrs.dimensions != Sequence(0, use.operand(0).rank())) {
    return use.Error("must list all dimensions of %s in order", use.Describe(0));
  }
  std::vector<Shape> scalars;
  for (int64_t i = 0; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectSameDims(0, i));
    scalars.push_back(Shape::Array(use.operand(i).type));
  }
  ASSIGN_OR_RETURN(Shape result, use.CallResult("to_apply", attrs.to_apply, scalars));
  const Shape& scalar = result.elements.size() == 1 ? result.elements[0] : result;
  if (!scalar.is_array() || scalar.rank() > 0) {
    return use.Error("needs a scalar from its `to_apply`, but gets %s", result.ToString());
  }
  return WithType(use.operand(0), scalar.type);
}

}  // namespace xjitc::shape_rules
