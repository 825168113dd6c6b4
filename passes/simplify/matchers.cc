#include "passes/simplify/matchers.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/rewrite/values.h"

namespace xjitc {

const Literal* SplatOf(Tensor x) {
  if (x.opcode() == kBroadcast) x = x.operand(0);
  if (x.opcode() != kConstant || !x.shape().is_array() || ElementCount(x) != 1) return nullptr;
  return &x.attrs<ConstantAttrs>().literal;
}

std::optional<int64_t> IntegerOf(Tensor x) {
  const Literal* splat = SplatOf(x);
  if (splat == nullptr || !(IsInteger(x.type()) || x.type() == kPred)) return std::nullopt;
  int64_t value = splat->GetInteger(0);
  return value >= 0 || IsSigned(x.type()) ? std::optional(value) : std::nullopt;
}

bool IsNumber(Tensor x, double number) {
  const Literal* splat = SplatOf(x);
  if (splat == nullptr) return false;
  double value = splat->GetDouble(0);
  return value == number && (!IsFloat(x.type()) || std::signbit(value) == std::signbit(number));
}

Tensor Splat(Builder& builder, const Literal& element, const Dims& dims) {
  return Broadcast(Constant(builder, element.Reinterpret(Shape::Array(element.shape().type))),
                   dims);
}

std::optional<int64_t> CountedDimension(Tensor x) {
  Tensor line = x.opcode() == kBroadcast ? x.operand(0) : x;
  if (line.rank() != 1 || (x.type() != kS32 && x.type() != kS64) || IndexType(line.dim(0)) != kS32)
    return std::nullopt;
  // A short iota may have been folded with the 0 that JAX adds to it.
  auto counts = [&](int64_t i) { return line.attrs<ConstantAttrs>().literal.GetInteger(i) == i; };
  bool is_folded = line.opcode() == kConstant && !line.attrs<ConstantAttrs>().elided &&
                   std::ranges::all_of(std::views::iota(int64_t{0}, line.dim(0)), counts);
  int64_t dimension = Same(line, x) ? 0 : DimensionsOf(x)[0];
  bool is_counted = (line.opcode() == kIota || is_folded) && line.dim(0) == x.dim(dimension);
  return is_counted ? std::optional(dimension) : std::nullopt;
}

std::optional<Equality> MatchEquality(Tensor mask) {
  bool is_spread = mask.opcode() == kBroadcast;
  Tensor test = is_spread ? mask.operand(0) : mask;
  if (test.opcode() != kCompare || test.attrs<CompareAttrs>().direction != Direction::kEq)
    return std::nullopt;
  return Equality{test, is_spread ? DimensionsOf(mask) : Sequence(0, mask.rank())};
}

Dims NonUnitDimensions(const Dims& sizes) {
  Dims dimensions = Sequence(0, std::ssize(sizes));
  std::erase_if(dimensions, [&](int64_t d) { return sizes[d] == 1; });
  return dimensions;
}

Dims Squeezed(const Dims& sizes) { return Pick(sizes, NonUnitDimensions(sizes)); }

bool IsUnitReshape(Tensor op) {
  return op.opcode() == kReshape && Squeezed(op.dims()) == Squeezed(op.operand(0).dims());
}

std::optional<Tensor> SpreadTotal(Tensor spread, int64_t dimension) {
  if (spread.opcode() != kBroadcast) return std::nullopt;
  auto is_unit = [&](int64_t d) { return spread.dim(d) == 1; };
  Dims kept = DimensionsOf(spread);
  Dims wanted = Complement({dimension}, spread.rank());
  std::erase_if(kept, is_unit);
  std::erase_if(wanted, is_unit);
  Tensor total = spread.operand(0);
  if (IsUnitReshape(total)) total = total.operand(0);
  bool matches = kept == wanted && total.opcode() == kReduce && total.shape().is_array() &&
                 total.operand(0).dims() == spread.dims() &&
                 total.attrs<ReduceAttrs>().dimensions == Dims{dimension};
  return matches ? std::optional(total) : std::nullopt;
}

bool Follows(Tensor value, absl::FunctionRef<bool(Tensor)> is_source) {
  constexpr int kMaxSteps = 64;
  std::set<InstId> pending = {value.id()};
  for (int steps = 0; steps < kMaxSteps && !pending.empty(); ++steps) {
    Tensor op(value.builder(), pending.extract(std::prev(pending.end())).value());
    if (is_source(op)) return true;
    if (!IsElementwise(op.opcode()) && op.opcode() != kReshape) continue;
    for (Tensor operand : op.operands()) pending.insert(operand.id());
  }
  return false;
}

const Computation& Reducer(Tensor op) {
  return op.builder().module()[op.instruction().Callees()[0]];
}

bool StartsFromIdentity(Tensor op) {
  std::optional<Opcode> combiner = MatchCombiner(Reducer(op));
  const Literal* initial = SplatOf(op.operand(1));
  return combiner && initial != nullptr &&
         initial->GetDouble(0) == CombinerIdentity(*combiner, op.type()).GetDouble(0);
}

bool AbsorbPadding(WindowDimension& window, const PadDimension& padding) {
  if (padding == PadDimension{}) return true;
  if (window.base_dilation != 1 || padding.interior != 0 || padding.low < 0 || padding.high < 0) {
    return false;
  }
  window.padding_low += padding.low;
  window.padding_high += padding.high;
  return true;
}

Tensor WithOperands(Tensor op, const Tensors& operands, Dims dims) {
  return Reissue(op.builder(), op.instruction(), operands, op.instruction().attrs,
                 Shape::Array(op.type(), std::move(dims)));
}

}  // namespace xjitc
