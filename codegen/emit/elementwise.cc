#include "codegen/emit/elementwise.h"

#include "codegen/emit/convert.h"
#include "codegen/emit/float_bits.h"
#include "codegen/emit/integers.h"
#include "codegen/emit/math/math.h"
#include "ir/hlo/queries.h"

namespace xjitc {
namespace {

// `b` is not valid for an op with one operand.
Value EmitFloatFunction(Opcode opcode, Value a, Value b) {
  // clang-format off
  switch (opcode) {
    case kAbs:              return Abs(a);
    case kAcos:             return Acos(a);
    case kAcosh:            return Acosh(a);
    case kAsin:             return Asin(a);
    case kAsinh:            return Asinh(a);
    case kAtan2:            return Atan2(a, b);
    case kAtanh:            return Atanh(a);
    case kCbrt:             return Cbrt(a);
    case kCeil:             return Ceil(a);
    case kCos:              return Cos(a);
    case kCosh:             return Cosh(a);
    case kDivide:           return a / b;
    case kErf:              return Erf(a);
    case kExp:              return Exp(a);
    case kExp2:             return Exp2(a);
    case kExpm1:            return Expm1(a);
    case kFloor:            return Floor(a);
    case kIsFinite:         return IsFinite(a);
    case kLog:              return Log(a);
    case kLog1p:            return Log1p(a);
    case kLog2:             return Log2(a);
    case kLogistic:         return Logistic(a);
    case kMaximum:          return Maximum(a, b);
    case kMinimum:          return Minimum(a, b);
    case kPower:            return Pow(a, b);
    case kRemainder:        return Fmod(a, b);
    case kRoundNearestAfz:  return RoundAwayFromZero(a);
    case kRoundNearestEven: return RoundEven(a);
    case kRsqrt:            return Rsqrt(a);
    case kSign:             return CopySign(Select(Abs(a) > 0, 1, a), a);
    case kSin:              return Sin(a);
    case kSinh:             return Sinh(a);
    case kSqrt:             return Sqrt(a);
    case kTan:              return Tan(a);
    case kTanh:             return Tanh(a);
    default:                Bug("no %s of %s", Spelling(opcode), Spelling(a.type()));
  }
  // clang-format on
}

Value EmitIntegerFunction(Opcode opcode, Value a, Value b) {
  // clang-format off
  switch (opcode) {
    case kAbs:                  return Abs(a);
    case kAnd:                  return a & b;
    case kClz:                  return CountLeadingZeros(a);
    case kDivide:               return DivideIntegers(a, b);
    case kMaximum:              return Max(a, b);
    case kMinimum:              return Min(a, b);
    case kMulhi:                return MultiplyHigh(a, b);
    case kNot:                  return ~a;
    case kOr:                   return a | b;
    case kPopcnt:               return a.emitter().Call("llvm.ctpop", {a});
    case kPower:                return IntegerPower(a, b);
    case kRemainder:            return IntegerRemainder(a, b);
    case kShiftLeft:            return ShiftLeft(a, b);
    case kShiftRightArithmetic: return ShiftRightArithmetic(a, b);
    case kShiftRightLogical:    return ShiftRightLogical(a, b);
    case kSign:                 return Min(IsSigned(a.type()) ? Max(a, -1) : a, 1);
    case kXor:                  return a ^ b;
    default:                    Bug("no %s of %s", Spelling(opcode), Spelling(a.type()));
  }
  // clang-format on
}

// Arithmetic on pred is that of 0 and 1, with any other result read as true.
Value EmitOnPred(Opcode opcode, Values operands) {
  if (opcode == kAnd || opcode == kMultiply || opcode == kMinimum) return operands[0] & operands[1];
  if (opcode == kOr || opcode == kAdd || opcode == kMaximum) return operands[0] | operands[1];
  if (opcode == kXor) return operands[0] ^ operands[1];
  if (opcode == kNot) return ~operands[0];
  for (Value& operand : operands) operand = Cast(operand, kU8);
  return Cast(EmitElementwise(opcode, operands), kPred);
}

// A stand-in for `x` on which the machine's comparison means what `type` asks for.
Value Comparable(Value x, CompareType type) {
  if (IsFloat(x.type()) && type != CompareType::kTotalOrder) {
    return IsNarrow(x.type()) ? Convert(x, kF32) : x;
  }
  return IsFloat(x.type()) || IsNarrow(x.type()) ? TotalOrderKey(x) : x;
}

Value EmitCompare(const CompareAttrs& attrs, const Values& operands) {
  Value a = Comparable(operands[0], attrs.type);
  Value b = Comparable(operands[1], attrs.type);
  // clang-format off
  switch (attrs.direction) {
    case Direction::kEq: return Eq(a, b);
    case Direction::kNe: return Ne(a, b);
    case Direction::kLt: return a < b;
    case Direction::kLe: return a <= b;
    case Direction::kGt: return a > b;
    case Direction::kGe: return a >= b;
  }
  // clang-format on
  Bug("no such direction");
}

}  // namespace

Value EmitElementwise(Opcode opcode, const Values& operands) {
  if (opcode == kSelect) return Select(operands[0], operands[1], operands[2]);
  if (opcode == kCopy) return operands[0];
  if (operands[0].type() == kPred) return EmitOnPred(opcode, operands);
  Value a = operands[0];
  if (opcode == kNegate) return -a;
  if (opcode == kAdd) return a + operands[1];
  if (opcode == kSubtract) return a - operands[1];
  if (opcode == kMultiply) return a * operands[1];
  if (opcode == kFma) return Fma(a, operands[1], operands[2]);
  Value b;
  if (operands.size() == 2) {
    int lanes = std::max(a.lanes(), operands[1].lanes());
    a = Splat(a, lanes);
    b = Splat(operands[1], lanes);
  }
  return IsFloat(a.type()) ? EmitFloatFunction(opcode, a, b) : EmitIntegerFunction(opcode, a, b);
}

Value EmitElementwise(const Instruction& instruction, const Values& operands) {
  ElementType type = instruction.shape.type;
  switch (instruction.opcode) {
    case kCompare:
      return EmitCompare(instruction.as<CompareAttrs>(), operands);
    case kConvert:
      return Convert(operands[0], type);
    case kBitcastConvert:
      if (type == kPred) return Cast(BitsOf(operands[0]), kPred);
      return Bitcast(operands[0].type() == kPred ? Cast(operands[0], kU8) : operands[0], type);
    case kReducePrecision:
      return ReducePrecision(operands[0], instruction.as<ReducePrecisionAttrs>());
    default:
      return EmitElementwise(instruction.opcode, operands);
  }
}

Value EmitScalarInstruction(Emitter& emitter, const Computation& computation, InstId wanted,
                            const Values& arguments) {
  std::vector<bool> is_needed(wanted.index + 1);
  is_needed[wanted.index] = true;
  for (InstId id = wanted; id.index >= 0; --id.index) {
    if (!is_needed[id.index]) continue;
    for (InstId operand : computation[id].operands) is_needed[operand.index] = true;
  }
  Values values(is_needed.size());
  for (InstId id{0}; id.index <= wanted.index; ++id.index) {
    if (!is_needed[id.index]) continue;
    const Instruction& instruction = computation[id];
    Values operands;
    for (InstId operand : instruction.operands) operands.push_back(values[operand.index]);
    values[id.index] = instruction.opcode == kParameter
                           ? arguments[instruction.as<ParameterAttrs>().number]
                       : instruction.opcode == kConstant
                           ? emitter.Constant(instruction.as<ConstantAttrs>().literal)
                           : EmitElementwise(instruction, operands);
  }
  int lanes = 1;
  for (Value argument : arguments) lanes = std::max(lanes, argument.valid() ? argument.lanes() : 1);
  return Splat(values.back(), lanes);
}

Value Beats(Opcode extreme, Value a, Value b) {
  Value loses_or_ties = extreme == kMaximum ? a <= b : a >= b;
  return ~loses_or_ties & Eq(b, b);
}

// LLVM merges what several results have in common.
Values EmitScalarComputation(Emitter& emitter, const Computation& computation,
                             const Values& arguments) {
  Values results;
  for (InstId id : ResultsOf(computation)) {
    results.push_back(EmitScalarInstruction(emitter, computation, id, arguments));
  }
  return results;
}

}  // namespace xjitc
