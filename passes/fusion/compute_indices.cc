#include "passes/fusion/compute_indices.h"

#include <algorithm>

#include "ir/analysis/index_expr.h"
#include "ir/rewrite/ops.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinIndices = 64;
constexpr int64_t kMaxIndex = 1 << 29;
constexpr int kMaxDepth = 10;

// Integers that rise by a fixed step along each dimension.
struct Ramp {
  int64_t first = 0;
  Dims steps;
  bool is_plain = true;  // It comes from iotas of its own shape, and no table.

  Interval Range(const Dims& dims) const {
    Interval range = {first, first};
    for (size_t d = 0; d < dims.size(); ++d)
      (steps[d] < 0 ? range.min : range.max) += steps[d] * (dims[d] - 1);
    return range;
  }
  bool is_flat() const { return std::ranges::count(steps, 0) == std::ssize(steps); }
};

std::optional<Ramp> RampOfTable(const Literal& values, const Dims& dims) {
  const Dims strides = RowMajorStrides(dims);
  Ramp ramp = {values.GetInteger(0), Dims(dims.size()), Product(dims) == 1};
  for (int64_t i = 0; i < Product(dims); ++i) {
    int64_t value = values.GetInteger(i), expected = ramp.first;
    if (value < -kMaxIndex || value > kMaxIndex) return std::nullopt;
    for (size_t d = 0; d < dims.size(); ++d) {
      if (i == strides[d] && dims[d] > 1) ramp.steps[d] = value - ramp.first;
      expected += i / strides[d] % dims[d] * ramp.steps[d];
    }
    if (value != expected) return std::nullopt;
  }
  return ramp;
}

std::optional<Ramp> MatchRamp(Tensor x, int depth);

// `ramp`, whose dimensions `from` become the dimensions `to` of an array of `rank`.
Ramp Moved(Ramp ramp, const Dims& from, const Dims& to, int64_t rank) {
  Dims steps(rank);
  for (size_t i = 0; i < from.size(); ++i) steps[to[i]] = ramp.steps[from[i]];
  return {ramp.first, std::move(steps), ramp.is_plain && ramp.is_flat()};
}

std::optional<Ramp> RampOfArithmetic(Tensor op, int depth) {
  std::optional<Ramp> a = MatchRamp(op.operand(0), depth + 1);
  std::optional<Ramp> b = a ? MatchRamp(op.operand(1), depth + 1) : std::nullopt;
  if (!a || !b || (op.opcode() == kMultiply && !a->is_flat() && !b->is_flat())) return std::nullopt;
  int64_t sign = op.opcode() == kSubtract ? -1 : 1;
  Ramp ramp = {op.opcode() == kMultiply ? a->first * b->first : a->first + sign * b->first,
               {},
               a->is_plain && b->is_plain};
  for (int64_t d = 0; d < op.rank(); ++d) {
    ramp.steps.push_back(op.opcode() == kMultiply ? a->steps[d] * b->first + a->first * b->steps[d]
                                                  : a->steps[d] + sign * b->steps[d]);
  }
  return ramp;
}

std::optional<Ramp> DeriveRamp(Tensor x, int depth) {
  Tensor table = x.opcode() == kReshape ? x.operand(0) : x;
  if (table.opcode() == kConstant && !table.attrs<ConstantAttrs>().elided)
    return RampOfTable(table.attrs<ConstantAttrs>().literal, x.dims());
  if (x.opcode() == kIota) {
    Ramp ramp = {.steps = Dims(x.rank())};
    int64_t along = x.attrs<IotaAttrs>().iota_dimension;
    ramp.steps[along] = x.dim(along) > 1 ? 1 : 0;
    return ramp;
  }
  if (x.opcode() == kAdd || x.opcode() == kSubtract || x.opcode() == kMultiply)
    return RampOfArithmetic(x, depth);
  if (x.opcode() != kConvert && x.opcode() != kBroadcast && !IsUnitReshape(x)) return std::nullopt;
  Tensor source = x.operand(0);
  std::optional<Ramp> ramp = MatchRamp(source, depth + 1);
  if (!ramp || x.opcode() == kConvert) return ramp;
  Dims from = NonUnitDimensions(source.dims());
  Dims to = x.opcode() == kBroadcast ? Pick(DimensionsOf(x), from) : NonUnitDimensions(x.dims());
  return Moved(*ramp, from, to, x.rank());
}

// Its values are small enough that no op on the way wraps around.
std::optional<Ramp> MatchRamp(Tensor x, int depth) {
  if (depth == kMaxDepth || (x.type() != kS32 && x.type() != kS64) || ElementCount(x) > kMaxIndex)
    return std::nullopt;
  std::optional<Ramp> ramp = DeriveRamp(x, depth);
  return ramp && ramp->Range(x.dims()).Within(-kMaxIndex, kMaxIndex) ? ramp : std::nullopt;
}

}  // namespace

std::optional<Tensor> ComputeIndices(Tensor op) {
  Tensors operands = op.operands();
  Tensor& indices = operands[operands.size() / 2];
  const Dims dims = indices.dims();
  std::optional<Ramp> ramp = Product(dims) < kMinIndices ? std::nullopt : MatchRamp(indices, 0);
  if (!ramp || ramp->is_plain || ramp->Range(dims).min < 0) return std::nullopt;
  ElementType type = indices.type();
  indices = Full(op.builder(), type, dims, ramp->first);
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    int64_t step = ramp->steps[d];
    if (step == 0) continue;
    Tensor distance = Iota(op.builder(), type, dims, d) * std::abs(step);
    indices = step < 0 ? indices - distance : indices + distance;
  }
  return op.builder().Copy(Instruction(op.instruction()), operands);
}

bool IsComputedIndex(const Computation& computation, InstId id, int depth) {
  const Instruction& op = computation[id];
  if (op.opcode == kIota) return true;
  if (op.opcode == kBroadcast)
    return computation[op.operands[0]].opcode == kConstant &&
           computation[op.operands[0]].shape.rank() == 0;
  auto is_computed = [&](InstId x) { return IsComputedIndex(computation, x, depth + 1); };
  return depth < kMaxDepth && IsInteger(op.shape.type) &&
         (op.opcode == kAdd || op.opcode == kSubtract || op.opcode == kMultiply) &&
         std::ranges::all_of(op.operands, is_computed);
}

}  // namespace xjitc
