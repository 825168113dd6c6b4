// Identities of comparisons and selections.

#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// a < b is b > a.
Direction Mirrored(Direction direction) {
  using enum Direction;
  constexpr Direction kMirrored[] = {kEq, kNe, kGt, kGe, kLt, kLe};
  return kMirrored[static_cast<int>(direction)];
}

// a < b is not a >= b, unless one of them is NaN.
Direction Opposite(Direction direction) {
  using enum Direction;
  constexpr Direction kOpposite[] = {kNe, kEq, kGe, kGt, kLe, kLt};
  return kOpposite[static_cast<int>(direction)];
}

// c < x => x > c
std::optional<Tensor> PutConstantLast(Tensor op) {
  if (SplatOf(op.operand(0)) == nullptr || SplatOf(op.operand(1)) != nullptr) return std::nullopt;
  const auto& attrs = op.attrs<CompareAttrs>();
  return Compare(Mirrored(attrs.direction), op.operand(1), op.operand(0), attrs.type);
}

// x == x => true, for integers.
std::optional<Tensor> CompareWithItself(Tensor op) {
  if (IsFloat(op.operand(0).type()) || !Same(op.operand(0), op.operand(1))) return std::nullopt;
  using enum Direction;
  Direction direction = op.attrs<CompareAttrs>().direction;
  return FullLike(op, direction == kEq || direction == kLe || direction == kGe ? 1 : 0);
}

// int(p) != 0 => p, int(p) == 0 => ~p, and so on.
std::optional<Tensor> CompareTruthValue(Tensor op) {
  Tensor p = op.operand(0).opcode() == kConvert ? op.operand(0).operand(0) : op.operand(0);
  std::optional<int64_t> value = IntegerOf(op.operand(1));
  Direction direction = op.attrs<CompareAttrs>().direction;
  if (p.type() != kPred || op.operand(0).type() == kS1 || (value != 0 && value != 1) ||
      (direction != Direction::kEq && direction != Direction::kNe)) {
    return std::nullopt;
  }
  return (direction == Direction::kEq) == (value == 1) ? p : ~p;
}

// ~(a < b) => a >= b
std::optional<Tensor> InvertComparison(Tensor op) {
  Tensor test = op.operand(0);
  if (test.opcode() != kCompare || !HasOneUse(test)) return std::nullopt;
  const auto& attrs = test.attrs<CompareAttrs>();
  bool is_equality = attrs.direction == Direction::kEq || attrs.direction == Direction::kNe;
  if (IsFloat(test.operand(0).type()) && !is_equality) return std::nullopt;
  return Compare(Opposite(attrs.direction), test.operand(0), test.operand(1), attrs.type);
}

// select(true, a, b) => a, select(p, a, a) => a, and select(~p, a, b) => select(p, b, a).
std::optional<Tensor> SettleCondition(Tensor op) {
  Tensor p = op.operand(0), a = op.operand(1), b = op.operand(2);
  if (std::optional<int64_t> known = IntegerOf(p)) return *known != 0 ? a : b;
  if (Same(a, b)) return a;
  return p.opcode() == kNot ? std::optional(Select(p.operand(0), b, a)) : std::nullopt;
}

// select(p, select(p, a, b), c) => select(p, a, c)
std::optional<Tensor> MergeSelects(Tensor op) {
  Tensor p = op.operand(0), a = op.operand(1), b = op.operand(2);
  if (a.opcode() == kSelect && Same(a.operand(0), p)) return Select(p, a.operand(1), b);
  if (b.opcode() == kSelect && Same(b.operand(0), p)) return Select(p, a, b.operand(2));
  return std::nullopt;
}

// select(p, true, q) => p | q, and so on.
std::optional<Tensor> SelectToLogic(Tensor op) {
  if (op.type() != kPred) return std::nullopt;
  Tensor p = op.operand(0), a = op.operand(1), b = op.operand(2);
  if (std::optional<int64_t> known = IntegerOf(a)) return *known != 0 ? p | b : ~p & b;
  if (std::optional<int64_t> known = IntegerOf(b)) return *known != 0 ? ~p | a : p & a;
  return std::nullopt;
}

}  // namespace

std::optional<Tensor> SimplifyLogic(Tensor op) {
  switch (op.opcode()) {
    case kCompare:
      return FirstOf(op, PutConstantLast, CompareWithItself, CompareTruthValue);
    case kNot:
      return InvertComparison(op);
    case kSelect:
      return FirstOf(op, SettleCondition, MergeSelects, SelectToLogic);
    default:
      return std::nullopt;
  }
}

}  // namespace xjitc
