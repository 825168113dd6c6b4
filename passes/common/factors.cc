#include "passes/common/factors.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {

Factors FactorsOf(Tensor dot) {
  const auto& attrs = dot.attrs<DotAttrs>();
  return {Factor{dot.operand(0), attrs.lhs_batch_dims, attrs.lhs_contracting_dims},
          Factor{dot.operand(1), attrs.rhs_batch_dims, attrs.rhs_contracting_dims}};
}

int64_t FirstFree(const Factors& factors, int side) {
  return std::ssize(factors[0].batch) + (side == 0 ? 0 : std::ssize(factors[0].Free()));
}

Factor Stored(const Factor& factor, const Dims& order) {
  Dims places = InversePermutation(order);
  return {Stored(Transpose(factor.value, order)), Pick(places, factor.batch),
          Pick(places, factor.contracting)};
}

std::pair<Tensor, Dims> BehindTransposes(Tensor x) {
  Dims order = Sequence(0, x.rank());
  for (; x.opcode() == kTranspose; x = x.operand(0))
    order = Pick(x.attrs<DimensionsAttrs>().dimensions, order);
  return {x, order};
}

Tensor DotLike(Tensor dot, const Factors& factors) {
  const auto& [lhs, rhs] = factors;
  DotAttrs attrs = dot.attrs<DotAttrs>();
  attrs.lhs_batch_dims = lhs.batch;
  attrs.lhs_contracting_dims = lhs.contracting;
  attrs.rhs_batch_dims = rhs.batch;
  attrs.rhs_contracting_dims = rhs.contracting;
  Dims dims = Pick(lhs.value.dims(), Join(lhs.batch, lhs.Free()));
  dims = Join(std::move(dims), Pick(rhs.value.dims(), rhs.Free()));
  return Reissue(lhs.value.builder(), dot.instruction(), {lhs.value, rhs.value}, attrs,
                 Shape::Array(RealType(dot.type()), std::move(dims)));
}

}  // namespace xjitc
