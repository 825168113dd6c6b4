// Identities of arithmetic and of conversions.

#include <algorithm>
#include <cmath>

#include "ir/hlo/float_format.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// f(c, x) => f(x, c), so that the other rules need look only on the right.
std::optional<Tensor> PutConstantLast(Tensor op) {
  if (SplatOf(op.operand(0)) == nullptr || SplatOf(op.operand(1)) != nullptr) return std::nullopt;
  return Binary(op.opcode(), op.operand(1), op.operand(0));
}

// x * 1, max(x, -inf), x & ~0... => x. For floats the identity of addition is -0: -0 + +0 is +0.
std::optional<Tensor> DropIdentity(Tensor op) {
  const Literal* splat = SplatOf(op.operand(1));
  if (splat == nullptr) return std::nullopt;
  if (splat->GetBits(0) != CombinerIdentity(op.opcode(), op.type()).GetBits(0)) return std::nullopt;
  return op.operand(0);
}

// x & 0, x | ~0 and x * 0 => the constant. Not for floats, because inf * 0 is NaN.
std::optional<Tensor> KeepAbsorbing(Tensor op) {
  const Literal* splat = SplatOf(op.operand(1));
  if (splat == nullptr || IsFloat(op.type())) return std::nullopt;
  Literal absorbing = CombinerIdentity(op.opcode() == kOr ? kAnd : kOr, op.type());
  if (splat->GetBits(0) != absorbing.GetBits(0)) return std::nullopt;
  return op.operand(1);
}

// max(x, x), x & x... => x
std::optional<Tensor> DropRepeated(Tensor op) {
  return Same(op.operand(0), op.operand(1)) ? std::optional(op.operand(0)) : std::nullopt;
}

// x - x and x ^ x => 0, for integers.
std::optional<Tensor> CancelEqual(Tensor op) {
  if (IsFloat(op.type()) || !Same(op.operand(0), op.operand(1))) return std::nullopt;
  return FullLike(op, 0);
}

// (x + c) + d => x + (c + d). Floats would round differently, except when one of the two is zero.
std::optional<Tensor> CombineConstants(Tensor op) {
  Tensor inner = op.operand(0), last = op.operand(1);
  if (inner.opcode() != op.opcode() || !SplatOf(last) || !SplatOf(inner.operand(1))) {
    return std::nullopt;
  }
  bool is_exact = !IsFloat(op.type()) || op.opcode() == kMaximum || op.opcode() == kMinimum ||
                  (op.opcode() == kAdd && (IsNumber(last, 0) || IsNumber(inner.operand(1), 0)));
  if (!is_exact) return std::nullopt;
  return Binary(op.opcode(), inner.operand(0), Binary(op.opcode(), inner.operand(1), last));
}

// x - c => x + -c
std::optional<Tensor> SubtractToAdd(Tensor op) {
  if (SplatOf(op.operand(1)) == nullptr) return std::nullopt;
  return op.operand(0) + -op.operand(1);
}

// x + -y => x - y, -x + y => y - x, and x - -y => x + y.
std::optional<Tensor> AbsorbNegation(Tensor op) {
  Tensor x = op.operand(0), y = op.operand(1);
  if (y.opcode() == kNegate) return op.opcode() == kAdd ? x - y.operand(0) : x + y.operand(0);
  if (x.opcode() == kNegate && op.opcode() == kAdd) return y - x.operand(0);
  return std::nullopt;
}

// x * -1 => -x, and -x * c => x * -c.
std::optional<Tensor> MoveSign(Tensor op) {
  Tensor x = op.operand(0), y = op.operand(1);
  if (IsNumber(y, -1)) return -x;
  if (x.opcode() == kNegate && SplatOf(y) != nullptr) return x.operand(0) * -y;
  return std::nullopt;
}

// x / 2^k => x * 2^-k. The reciprocal of any other number is rounded.
std::optional<Tensor> DivideByPowerOfTwo(Tensor op) {
  if (IsNumber(op.operand(1), 1)) return op.operand(0);
  const Literal* divisor = SplatOf(op.operand(1));
  if (divisor == nullptr || !IsFloat(op.type())) return std::nullopt;
  int exponent = 0;
  double fraction = std::frexp(divisor->GetDouble(0), &exponent);
  int largest = -FormatOf(op.type()).min_exponent();
  if (std::abs(fraction) != 0.5 || std::abs(exponent) >= largest) return std::nullopt;
  return op.operand(0) * (1 / divisor->GetDouble(0));
}

// x << 0 => x
std::optional<Tensor> DropShift(Tensor op) {
  return IsNumber(op.operand(1), 0) ? std::optional(op.operand(0)) : std::nullopt;
}

// -(-x) => x, and ~~x => x.
std::optional<Tensor> CancelInvolution(Tensor op) {
  Tensor inner = op.operand(0);
  return inner.opcode() == op.opcode() ? std::optional(inner.operand(0)) : std::nullopt;
}

// |-x| and ||x|| => |x|
std::optional<Tensor> DropInnerSign(Tensor op) {
  Tensor inner = op.operand(0);
  if (IsUnsigned(op.type()) || (inner.opcode() != kNegate && inner.opcode() != kAbs)) {
    return std::nullopt;
  }
  return Abs(inner.operand(0));
}

// Whether `to` is of the same family as `from`, and holds each of its values.
bool Holds(ElementType to, ElementType from) {
  if (from == kPred) return BitWidth(to) >= 8 && to != kF8E8M0FNU;
  if (IsFloat(from)) return IsFloat(to) && !IsNarrow(to) && BitWidth(to) > BitWidth(from);
  return IsInteger(to) && BitWidth(to) > BitWidth(from) && (IsSigned(to) || !IsSigned(from));
}

// convert(convert(x)) => convert(x), if the first loses nothing. Any other must still round.
std::optional<Tensor> MergeConverts(Tensor op) {
  Tensor inner = op.operand(0);
  if (inner.type() == op.type()) return inner;
  if (inner.opcode() != kConvert) return std::nullopt;
  Tensor x = inner.operand(0);
  // A float saturates on its way to an integer, where a pred would wrap.
  if (IsFloat(inner.type()) != IsFloat(x.type()) && IsNarrow(op.type())) return std::nullopt;
  return Holds(inner.type(), x.type()) ? std::optional(Convert(x, op.type())) : std::nullopt;
}

// u32(i * c + j) => u32(i) * c + u32(j), for counters such as those of JAX's random numbers. One
// wide value would halve the lanes of its whole kernel.
std::optional<Tensor> CountNarrowly(Tensor op) {
  Tensor wide = op.operand(0);
  if (!IsInteger(wide.type()) || !IsInteger(op.type()) || BitWidth(wide.type()) != 64 ||
      BitWidth(op.type()) != 32)
    return std::nullopt;
  if (wide.opcode() == kIota)
    return Iota(op.builder(), op.type(), op.dims(), wide.attrs<IotaAttrs>().iota_dimension);
  auto is_cheap = [](Tensor x) { return x.opcode() == kBroadcast || x.opcode() == kIota; };
  if ((wide.opcode() != kAdd && wide.opcode() != kMultiply) ||
      !std::ranges::all_of(wide.operands(), is_cheap))
    return std::nullopt;
  Tensor first = Convert(wide.operand(0), op.type());
  return Binary(wide.opcode(), first, Convert(wide.operand(1), op.type()));
}

std::optional<Tensor> MergeBitcasts(Tensor op) {
  Tensor inner = op.operand(0);
  if (inner.type() == op.type()) return inner;
  if (inner.opcode() != kBitcastConvert || inner.operand(0).dims() != op.dims())
    return std::nullopt;
  return BitcastConvert(inner.operand(0), op.type());
}

}  // namespace

std::optional<Tensor> SimplifyArithmetic(Tensor op) {
  switch (op.opcode()) {
    case kAdd:
      return FirstOf(op, PutConstantLast, DropIdentity, CombineConstants, AbsorbNegation);
    case kSubtract:
      return FirstOf(op, CancelEqual, SubtractToAdd, AbsorbNegation);
    case kMultiply:
      return FirstOf(op, PutConstantLast, DropIdentity, KeepAbsorbing, CombineConstants, MoveSign);
    case kDivide:
      return DivideByPowerOfTwo(op);
    case kMaximum:
    case kMinimum:
      return FirstOf(op, PutConstantLast, DropIdentity, DropRepeated, CombineConstants);
    case kAnd:
    case kOr:
      return FirstOf(op, PutConstantLast, DropIdentity, KeepAbsorbing, DropRepeated,
                     CombineConstants);
    case kXor:
      return FirstOf(op, PutConstantLast, DropIdentity, CancelEqual, CombineConstants);
    case kShiftLeft:
    case kShiftRightArithmetic:
    case kShiftRightLogical:
      return DropShift(op);
    case kNegate:
    case kNot:
      return CancelInvolution(op);
    case kAbs:
      return DropInnerSign(op);
    case kConvert:
      return FirstOf(op, MergeConverts, CountNarrowly);
    case kBitcastConvert:
      return MergeBitcasts(op);
    default:
      return std::nullopt;
  }
}

}  // namespace xjitc
