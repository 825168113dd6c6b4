#include "passes/simplify/value_ranges.h"

#include <algorithm>

#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

using absl::int128;

constexpr int64_t kMaxScannedElements = 1 << 16;

bool HasRange(ElementType type) { return IsInteger(type) || type == kPred; }

ValueRange OfType(ElementType type) {
  int128 count = int128(1) << BitWidth(type);
  int128 least = IsSigned(type) ? -count / 2 : 0;
  return {least, least + count - 1};
}

ValueRange Spanning(std::initializer_list<int128> values) {
  return {std::min(values), std::max(values)};
}

ValueRange OfLiteral(const Literal& literal) {
  ValueRange all = OfType(literal.shape().type);
  int64_t count = literal.shape().element_count();
  if (count == 0 || count > kMaxScannedElements || literal.bytes().empty()) return all;
  ValueRange range = {all.greatest, all.least};
  for (int64_t i = 0; i < count; ++i) {
    int128 value = all.least < 0 ? int128(literal.GetInteger(i)) : int128(literal.GetBits(i));
    range = {std::min(range.least, value), std::max(range.greatest, value)};
  }
  return range;
}

// As a pred: {1, 1} if it is surely true, {0, 0} if surely false.
ValueRange Less(ValueRange a, ValueRange b) {
  return {a.greatest < b.least ? 1 : 0, a.least < b.greatest ? 1 : 0};
}
ValueRange Not(ValueRange p) { return {1 - p.greatest, 1 - p.least}; }
ValueRange Either(ValueRange p, ValueRange q) {
  return {std::max(p.least, q.least), std::max(p.greatest, q.greatest)};
}

ValueRange OfComparison(Direction direction, ValueRange a, ValueRange b) {
  switch (direction) {
    case Direction::kLt:
      return Less(a, b);
    case Direction::kGt:
      return Less(b, a);
    case Direction::kGe:
      return Not(Less(a, b));
    case Direction::kLe:
      return Not(Less(b, a));
    case Direction::kNe:
      return Either(Less(a, b), Less(b, a));
    case Direction::kEq:
      break;
  }
  return Not(Either(Less(a, b), Less(b, a)));
}

// The least number of the form 2^n - 1 that is not below `value`.
int128 FillBits(int128 value) {
  int128 mask = 0;
  while (mask < value) mask = mask * 2 + 1;
  return mask;
}

// Whether result `index` of a reducer of `count` values is always one of its two inputs there.
bool PicksAnInput(const Computation& reducer, int64_t index, int64_t count) {
  const Instruction& root = reducer[reducer.root];
  if (root.opcode != kMakeTuple) return false;
  const Instruction& result = reducer[root.operands[index]];
  auto is_input = [&](InstId id) {
    return reducer[id].opcode == kParameter &&
           reducer[id].as<ParameterAttrs>().number % count == index;
  };
  return result.opcode == kSelect && is_input(result.operands[1]) && is_input(result.operands[2]);
}

}  // namespace

ValueRange ValueRanges::OfAny(const Tensors& values) {
  ValueRange all = Of(values[0]);
  for (Tensor x : values) all = Spanning({all.least, all.greatest, Of(x).least, Of(x).greatest});
  return all;
}

std::optional<ValueRange> ValueRanges::OfElement(Tensor tuple, int64_t index) {
  switch (tuple.opcode()) {
    case kParameter:
      if (!counter_ || counter_->element != index || counter_->trip_count == 0) break;
      return Spanning({counter_->start, counter_->ValueOnTrip(counter_->trip_count - 1)});
    case kSort:
      return Of(tuple.operand(index));
    case kTopK:
      return index == 0 ? Of(tuple.operand(0)) : ValueRange{0, tuple.operand(0).dim(-1) - 1};
    case kReduce: {
      int64_t count = std::ssize(tuple.shape().elements);
      ComputationId reducer = tuple.attrs<ReduceAttrs>().to_apply;
      if (!PicksAnInput(tuple.builder().module()[reducer], index, count)) break;
      return OfAny({tuple.operand(index), tuple.operand(count + index)});
    }
    default:
      break;
  }
  return std::nullopt;
}

std::optional<ValueRange> ValueRanges::OfArithmetic(Tensor op) {
  ValueRange a = Of(op.operand(0)), b = Of(op.operand(1));
  bool are_natural = a.least >= 0 && b.least >= 0;
  switch (op.opcode()) {
    case kAdd:
      return ValueRange{a.least + b.least, a.greatest + b.greatest};
    case kSubtract:
      return ValueRange{a.least - b.greatest, a.greatest - b.least};
    case kMultiply:
      if (std::max(a.greatest, b.greatest) > INT64_MAX) break;
      return Spanning(
          {a.least * b.least, a.least * b.greatest, a.greatest * b.least, a.greatest * b.greatest});
    case kDivide:
      if (b.least <= 0) break;
      return Spanning(
          {a.least / b.least, a.least / b.greatest, a.greatest / b.least, a.greatest / b.greatest});
    case kRemainder:
      if (b.least <= 0) break;
      return ValueRange{std::clamp<int128>(a.least, 1 - b.greatest, 0),
                        std::clamp<int128>(a.greatest, 0, b.greatest - 1)};
    case kMaximum:
      return ValueRange{std::max(a.least, b.least), std::max(a.greatest, b.greatest)};
    case kMinimum:
      return ValueRange{std::min(a.least, b.least), std::min(a.greatest, b.greatest)};
    case kAnd:
      if (are_natural) return ValueRange{0, std::min(a.greatest, b.greatest)};
      if (b.least >= 0) return ValueRange{0, b.greatest};
      break;
    case kOr:
    case kXor:
      if (are_natural) return ValueRange{0, FillBits(std::max(a.greatest, b.greatest))};
      break;
    case kShiftRightLogical:
    case kShiftRightArithmetic: {
      // An arithmetic shift copies the top bit even of an unsigned type.
      bool top_bit_clear = a.greatest < (int128(1) << (BitWidth(op.type()) - 1));
      if (!are_natural || !(top_bit_clear || op.opcode() == kShiftRightLogical)) break;
      return ValueRange{0, a.greatest >> static_cast<int>(std::min<int128>(b.least, 64))};
    }
    default:
      break;
  }
  return std::nullopt;
}

std::optional<ValueRange> ValueRanges::Unwrapped(Tensor op) {
  if (IsView(op.opcode())) return Of(op.operand(0));
  switch (op.opcode()) {
    case kConstant:
      return OfLiteral(op.attrs<ConstantAttrs>().literal);
    case kIota:
      return Spanning({0, op.dim(op.attrs<IotaAttrs>().iota_dimension) - 1});
    case kGetTupleElement:
      return OfElement(op.operand(0), op.attrs<TupleIndexAttrs>().index);
    case kDynamicSlice:
    case kGather:
      return Of(op.operand(0));
    case kPad:
    case kConcatenate:
      return OfAny(op.operands());
    case kDynamicUpdateSlice:
      return OfAny({op.operand(0), op.operand(1)});
    case kSelect:
      return OfAny({op.operand(1), op.operand(2)});
    case kConvert:
      return HasRange(op.operand(0).type()) ? std::optional(Of(op.operand(0))) : std::nullopt;
    case kNegate:
      return ValueRange{-Of(op.operand(0)).greatest, -Of(op.operand(0)).least};
    case kCompare: {
      const auto& attrs = op.attrs<CompareAttrs>();
      if (!HasRange(op.operand(0).type())) return std::nullopt;
      return OfComparison(attrs.direction, Of(op.operand(0)), Of(op.operand(1)));
    }
    default:
      bool is_binary = IsElementwise(op.opcode()) && OperandCount(op.opcode()) == 2;
      return is_binary ? OfArithmetic(op) : std::nullopt;
  }
}

ValueRange ValueRanges::Derive(Tensor op) {
  if (!HasRange(op.type())) return {};
  ValueRange all = OfType(op.type());
  std::optional<ValueRange> range = Unwrapped(op);
  return range && all.least <= range->least && range->greatest <= all.greatest ? *range : all;
}

std::optional<Tensor> ValueRanges::Simplify(Tensor op) {
  if (!HasRange(op.type()) || !IsElementwise(op.opcode())) return std::nullopt;
  if (Of(op).least == Of(op).greatest) {
    return FullLike(op, static_cast<int64_t>(Of(op).least));
  }
  if (OperandCount(op.opcode()) != 2 || op.operand(0).type() != op.type()) return std::nullopt;
  Tensor x = op.operand(0), y = op.operand(1);
  ValueRange a = Of(x), b = Of(y);
  switch (op.opcode()) {
    case kMaximum:
    case kMinimum:
      if (a.greatest <= b.least) return op.opcode() == kMinimum ? x : y;
      if (b.greatest <= a.least) return op.opcode() == kMinimum ? y : x;
      break;
    case kRemainder:
      if (a.least >= 0 && a.greatest < b.least) return x;
      break;
    case kAnd:
      if (a.least >= 0 && b.least == FillBits(b.greatest) && a.greatest <= b.least) return x;
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace xjitc
