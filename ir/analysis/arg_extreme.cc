#include "ir/analysis/arg_extreme.h"

#include <functional>

namespace xjitc {
namespace {

using Pattern = std::function<bool(InstId)>;

bool IsUsualOrder(const CompareAttrs& attrs, ElementType type) {
  CompareType implied = IsFloat(type)    ? CompareType::kFloat
                        : IsSigned(type) ? CompareType::kSigned
                                         : CompareType::kUnsigned;
  return attrs.order == CompareOrder::kDefault &&
         (attrs.type == CompareType::kDefault || attrs.type == implied);
}

}  // namespace

std::optional<Opcode> MatchArgExtreme(const Computation& reducer) {
  const std::vector<InstId> parameters = reducer.Parameters();
  const Instruction& root = reducer[reducer.root];
  if (parameters.size() != 4 || root.opcode != kMakeTuple) return std::nullopt;
  InstId left = parameters[0], left_position = parameters[1];
  InstId right = parameters[2], right_position = parameters[3];
  ElementType type = reducer[left].shape.type;
  bool is_whole = type == kPred || (IsInteger(type) && BitWidth(type) >= 8);
  if (!is_whole && type != kF32 && type != kF64) return std::nullopt;
  if (ElementType position = reducer[left_position].shape.type;
      !IsInteger(position) || BitWidth(position) < 8)
    return std::nullopt;

  auto compare = [&](Direction direction, InstId a, InstId b) -> Pattern {
    return [=, &reducer](InstId id) {
      const Instruction& op = reducer[id];
      return op.opcode == kCompare && op.as<CompareAttrs>().direction == direction &&
             IsUsualOrder(op.as<CompareAttrs>(), reducer[a].shape.type) && op.operands[0] == a &&
             op.operands[1] == b;
    };
  };
  auto commuting = [&](Opcode opcode, const Pattern& a, const Pattern& b) -> Pattern {
    return [=, &reducer](InstId id) {
      const auto& in = reducer[id].operands;
      return reducer[id].opcode == opcode && ((a(in[0]) && b(in[1])) || (a(in[1]) && b(in[0])));
    };
  };
  auto selects = [&](InstId id, const Pattern& condition, InstId a, InstId b) {
    const auto& in = reducer[id].operands;
    return reducer[id].opcode == kSelect && condition(in[0]) && in[1] == a && in[2] == b;
  };

  Pattern wins_tie = commuting(kAnd, compare(Direction::kEq, left, right),
                               compare(Direction::kLt, left_position, right_position));
  for (Opcode extreme : {kMaximum, kMinimum}) {
    Pattern exceeds = compare(extreme == kMaximum ? Direction::kGt : Direction::kLt, left, right);
    Pattern or_is_nan = commuting(kOr, exceeds, compare(Direction::kNe, left, left));
    Pattern wins = [&](InstId id) { return or_is_nan(id) || (is_whole && exceeds(id)); };
    if (selects(root.operands[0], wins, left, right) &&
        selects(root.operands[1], commuting(kOr, wins, wins_tie), left_position, right_position)) {
      return extreme;
    }
  }
  return std::nullopt;
}

}  // namespace xjitc
