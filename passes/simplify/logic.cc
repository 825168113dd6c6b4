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

// The same values, or the same positions in integers of either width.
bool IsSameInteger(Tensor a, Tensor b) {
  if (Same(a, b)) return !IsFloat(a.type());
  std::optional<int64_t> counted = CountedDimension(a);
  return counted && counted == CountedDimension(b) && a.dims() == b.dims();
}

// Which of less, equal and greater make a comparison of integers true, as bits.
int Outcomes(Direction direction) {
  constexpr int kOutcomes[] = {0b010, 0b101, 0b100, 0b110, 0b001, 0b011};
  return kOutcomes[static_cast<int>(direction)];
}

// What `q` must be wherever `p` is `truth`, if that is plain to see.
std::optional<bool> Implied(Tensor q, Tensor p, bool truth) {
  if (Same(q, p)) return truth;
  if (q.opcode() != p.opcode()) return std::nullopt;
  if (q.opcode() == kBroadcast && DimensionsOf(q) == DimensionsOf(p))
    return Implied(q.operand(0), p.operand(0), truth);
  if (q.opcode() != kCompare) return std::nullopt;
  auto compares = [&](int left) {
    return IsSameInteger(q.operand(left), p.operand(0)) &&
           IsSameInteger(q.operand(1 - left), p.operand(1));
  };
  if (!compares(0) && !compares(1)) return std::nullopt;
  Direction known = p.attrs<CompareAttrs>().direction, asked = q.attrs<CompareAttrs>().direction;
  int possible = Outcomes(truth ? known : Opposite(known));
  int accepted = possible & Outcomes(compares(0) ? asked : Mirrored(asked));
  return accepted == 0 || accepted == possible ? std::optional(accepted != 0) : std::nullopt;
}

// `x` without the choices that `p` settles, among those up to `depth` selects further down.
Tensor Given(Tensor x, Tensor p, bool truth, int depth) {
  if (x.opcode() != kSelect) return x;
  if (std::optional<bool> known = Implied(x.operand(0), p, truth)) return x.operand(*known ? 1 : 2);
  if (depth == 0 || !HasOneUse(x)) return x;
  Tensor a = Given(x.operand(1), p, truth, depth - 1);
  Tensor b = Given(x.operand(2), p, truth, depth - 1);
  return Same(a, x.operand(1)) && Same(b, x.operand(2)) ? x : Select(x.operand(0), a, b);
}

// select(p, select(q, a, b), c) => select(p, a, c), where p implies q, and so on. One triangle of a
// factorization then needs nothing of the other.
std::optional<Tensor> MergeSelects(Tensor op) {
  constexpr int kDepth = 2;
  Tensor p = op.operand(0);
  Tensor a = Given(op.operand(1), p, true, kDepth);
  Tensor b = Given(op.operand(2), p, false, kDepth);
  if (Same(a, op.operand(1)) && Same(b, op.operand(2))) return std::nullopt;
  return Select(p, a, b);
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
