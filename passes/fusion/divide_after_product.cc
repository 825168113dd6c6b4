#include "passes/fusion/divide_after_product.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

// The reduction that `spread` repeats, if it combines all of `x` along `dimension`, and no more.
std::optional<Tensor> MatchTotal(Tensor spread, Opcode combiner, Tensor x, int64_t dimension) {
  if (spread.opcode() != kBroadcast) return std::nullopt;
  auto is_unit = [&](int64_t d) { return x.dim(d) == 1; };
  Dims kept = DimensionsOf(spread);
  Dims wanted = Complement({dimension}, x.rank());
  std::erase_if(kept, is_unit);
  std::erase_if(wanted, is_unit);
  if (kept != wanted || ElementCount(spread.operand(0)) != Product(Pick(x.dims(), kept)))
    return std::nullopt;
  Tensor total = spread.operand(0);
  if (IsUnitReshape(total)) total = total.operand(0);
  if (total.opcode() != kReduce || !Same(total.operand(0), x)) return std::nullopt;
  const auto& attrs = total.attrs<ReduceAttrs>();
  const Literal* initial = SplatOf(total.operand(1));
  bool matches = attrs.dimensions == Dims{dimension} && initial != nullptr &&
                 MatchCombiner(x.builder().module()[attrs.to_apply]) == combiner &&
                 initial->GetDouble(0) == CombinerIdentity(combiner, x.type()).GetDouble(0);
  return matches ? std::optional(total) : std::nullopt;
}

// The sums that `weights` divides by, if it is a softmax along `dimension`. They are NaN, or lie
// between 1 and the size of that dimension.
std::optional<Tensor> MatchSoftmax(Tensor weights, int64_t dimension) {
  if (weights.opcode() != kDivide || weights.operand(0).opcode() != kExp) return std::nullopt;
  Tensor shifted = weights.operand(0).operand(0);
  if (shifted.opcode() != kSubtract ||
      !MatchTotal(shifted.operand(1), kMaximum, shifted.operand(0), dimension)) {
    return std::nullopt;
  }
  return MatchTotal(weights.operand(1), kAdd, weights.operand(0), dimension);
}

}  // namespace

std::optional<Tensor> DivideAfterProduct(Tensor dot) {
  const auto attrs = dot.attrs<DotAttrs>();
  if (attrs.lhs_contracting_dims.size() != 1) return std::nullopt;
  for (int side : {0, 1}) {
    Tensor weights = dot.operand(side);
    Tensor values = dot.operand(1 - side);
    int64_t dimension = (side == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims)[0];
    std::optional<Tensor> sums = MatchSoftmax(weights, dimension);
    // It pays if there are more weights than values to scale, or results to divide.
    if (!sums || !HasOneUse(weights) || ElementCount(weights) <= ElementCount(values) ||
        ElementCount(weights) <= ElementCount(dot)) {
      continue;
    }
    // Where each dimension of the weights is in the result.
    const Dims& batch = side == 0 ? attrs.lhs_batch_dims : attrs.rhs_batch_dims;
    Dims free = Complement(Join(batch, {dimension}), weights.rank());
    int64_t first_free = side == 0 ? std::ssize(batch) : dot.rank() - std::ssize(free);
    Dims places =
        Join(Sequence(0, std::ssize(batch)), Sequence(first_free, first_free + std::ssize(free)));
    Dims order = Join(batch, free);
    for (int64_t& d : order) d -= d > dimension;

    double scale = 1 / static_cast<double>(CeilPowerOfTwo(weights.dim(dimension)));
    Tensors factors = {weights.operand(0), values * scale};
    if (side == 1) std::swap(factors[0], factors[1]);
    Tensor product = Reissue(dot.builder(), dot.instruction(), factors, attrs, dot.shape());
    return product / Broadcast(Transpose(*sums * scale, order), dot.dims(), places);
  }
  return std::nullopt;
}

}  // namespace xjitc
