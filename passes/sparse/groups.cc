// For a CPU, JAX spells out a ragged dot: it repeats the rows for every group, clears those of the
// other groups, and sums over the groups too. Where the mask turns out to be one of consecutive
// runs and the weights are finite, each row need meet only the matrix of its own group.

#include "passes/lowering/special_dots.h"
#include "passes/simplify/matchers.h"
#include "passes/sparse/rules.h"

namespace xjitc {
namespace {

// With fewer, either form waits for the weights to arrive.
constexpr int64_t kMinRows = 16;
constexpr int64_t kMinGroups = 3;

// select(broadcast(mask[group, row]), broadcast(x[row, term]), 0)
bool IsMaskedCopies(const Factor& factor) {
  Tensor x = factor.value;
  auto repeats = [](Tensor y, const Dims& dimensions) {
    return y.opcode() == kBroadcast && DimensionsOf(y) == dimensions;
  };
  return x.opcode() == kSelect && x.rank() == 3 && factor.Free() == Dims{1} &&
         repeats(x.operand(0), {0, 1}) && x.operand(0).operand(0).opcode() == kAnd &&
         repeats(x.operand(1), {1, 2}) && IsNumber(x.operand(2), 0) && x.dim(0) >= kMinGroups &&
         x.dim(1) >= kMinRows && std::in_range<int32_t>(x.dim(0) * x.dim(1));
}

}  // namespace

std::optional<Tensor> MultiplyByGroups(Tensor dot) {
  Factors factors = FactorsOf(dot);
  Tensor copies = factors[0].value = Narrowest(factors[0].value);
  Tensor weights = Narrowest(factors[1].value);
  // Weights that are computed, as quantized ones are, would have to be stored for the branches.
  if (!IsMaskedCopies(factors[0]) || IsElementwise(weights.opcode())) return std::nullopt;
  Tensor mask = copies.operand(0).operand(0);
  Tensor sizes = Reduce(kAdd, Convert(mask, kS32), {1});
  Tensor is_ragged = Reduce(kAnd, Eq(mask, RunsOfGroups(sizes, mask.dim(1))), {0, 1});
  if (MayNotBeFinite(weights)) {
    Tensor is_finite = Unary(kIsFinite, factors[1].value);
    is_ragged = is_ragged & Reduce(kAnd, is_finite, Sequence(0, weights.rank()));
  }
  RaggedDotAttrs attrs = {.dot = dot.attrs<DotAttrs>(), .lhs_ragged_dims = {0}};
  attrs.dot.lhs_contracting_dims = {1};
  attrs.dot.rhs_contracting_dims = {factors[1].contracting[IndexOf(factors[0].contracting, 2)]};
  attrs.rhs_group_dims = {factors[1].contracting[IndexOf(factors[0].contracting, 0)]};
  return IfElse(
      is_ragged, {copies.operand(1).operand(0), weights, sizes, mask},
      [&](const Tensors& s) {
        return DecomposeRaggedDot(
            s[0].builder().Op(kRaggedDot, {s[0], s[1], s[2]}, attrs, dot.shape()));
      },
      [&](const Tensors& s) {
        Tensor is_kept = Broadcast(s[3], copies.dims(), {0, 1});
        Tensor masked = Select(is_kept, Broadcast(s[0], copies.dims(), {1, 2}), 0);
        factors[0].value = Convert(masked, dot.type());
        factors[1].value = Convert(s[1], dot.type());
        return DotLike(dot, factors);
      });
}

}  // namespace xjitc
