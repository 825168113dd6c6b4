#include "passes/fusion/divide_after_product.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/hlo/float_format.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

// Whether `spread` repeats a reduction that combines all of `x` along `dimension`, and no more.
bool IsTotal(Tensor spread, Opcode combiner, Tensor x, int64_t dimension) {
  std::optional<Tensor> total = SpreadTotal(spread, dimension);
  return total && Same(total->operand(0), x) && MatchCombiner(Reducer(*total)) == combiner &&
         StartsFromIdentity(*total);
}

bool IsBelowPeak(Tensor shifted, int64_t dimension) {
  return shifted.opcode() == kSubtract &&
         IsTotal(shifted.operand(1), kMaximum, shifted.operand(0), dimension);
}

bool IsSoftmax(Tensor weights, int64_t dimension) {
  return weights.opcode() == kDivide && weights.operand(0).opcode() == kExp &&
         IsBelowPeak(weights.operand(0).operand(0), dimension) &&
         IsTotal(weights.operand(1), kAdd, weights.operand(0), dimension);
}

// For each member of the `batch`: 1, unless a sum of `count` of its finite `values` could overflow,
// and then 1 / count or less.
Tensor SafeScales(Tensor values, const Dims& batch, int64_t count) {
  double scale = 1 / static_cast<double>(CeilPowerOfTwo(count));
  Tensor sizes = Abs(values);
  Tensor is_huge = sizes > std::ldexp(scale, FormatOf(values.type()).bias);
  is_huge = is_huge & (sizes < std::numeric_limits<double>::infinity());
  Dims rest = Complement(batch, values.rank());
  Tensor has_huge = Reduce(kOr, Transpose(is_huge, Join(batch, rest)),
                           Sequence(std::ssize(batch), values.rank()));
  return Select(has_huge, Full(values.builder(), values.type(), has_huge.dims(), scale), 1);
}

}  // namespace

std::optional<Tensor> BoundExponent(Tensor exp) {
  Tensor shifted = exp.operand(0);
  auto is_below_peak = [&](int64_t dimension) { return IsBelowPeak(shifted, dimension); };
  if (std::ranges::none_of(Sequence(0, exp.rank()), is_below_peak)) return std::nullopt;
  // Beside a zero, whose sign counts, a minimum would take two instructions.
  constexpr double kAsGoodAsZero = -0x1p-100;
  return WithOperands(exp, {Min(shifted, kAsGoodAsZero)}, exp.dims());
}

std::optional<Tensor> DivideAfterProduct(Tensor dot) {
  const auto& attrs = dot.attrs<DotAttrs>();
  if (attrs.lhs_contracting_dims.size() != 1) return std::nullopt;
  for (int side : {0, 1}) {
    Tensor weights = dot.operand(side);
    Tensor values = dot.operand(1 - side);
    int64_t dimension = (side == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims)[0];
    // It pays if there are more weights than values to check, or results to divide.
    if (!IsSoftmax(weights, dimension) || !HasOneUse(weights) ||
        ElementCount(weights) <= ElementCount(values) ||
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

    Dims ascending = batch;
    std::ranges::sort(ascending);
    Dims of_values;
    for (int64_t d : ascending)
      of_values.push_back(
          (side == 0 ? attrs.rhs_batch_dims : attrs.lhs_batch_dims)[IndexOf(batch, d)]);
    Tensor scales = SafeScales(values, of_values, weights.dim(dimension));
    Tensor scaled = weights.operand(0) * Broadcast(scales, weights.dims(), ascending);
    Tensors factors = {scaled, values};
    if (side == 1) std::swap(factors[0], factors[1]);
    Tensor product = Reissue(dot.builder(), dot.instruction(), factors, attrs, dot.shape());
    Tensor sums = Transpose(Reduce(kAdd, scaled, {dimension}), order);
    return product / Broadcast(sums, dot.dims(), places);
  }
  return std::nullopt;
}

}  // namespace xjitc
