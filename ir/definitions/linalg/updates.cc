#include "ir/definitions/linalg/updates.h"

#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"

namespace xjitc {

Tensor PivotsToPermutation(Tensor pivots, int64_t size) {
  Dims dims = pivots.dims();
  dims.back() = size;
  Tensor unmoved = Iota(pivots.builder(), kS32, dims, pivots.rank() - 1);
  if (pivots.shape().element_count() == 0) return unmoved;
  return For(pivots.dim(-1), {unmoved, pivots}, [](Tensor i, const Tensors& state) -> Tensors {
    Tensor order = state[0];
    Tensor positions = Positions(order, -1);
    Tensor is_pivot = Eq(positions, Repeat(At(state[1], -1, i), order));
    Tensor displaced = Repeat(At(order, -1, i), order);
    Tensor chosen = Repeat(Reduce(kAdd, Select(is_pivot, order, 0), {order.rank() - 1}), order);
    Tensor others = Select(is_pivot, displaced, order);
    return {Select(Eq(positions, i), chosen, others), state[1]};
  })[0];
}

// Step k rotates w[k] into the diagonal of row k.
Tensor UpdateCholesky(Tensor r, Tensor w) {
  if (r.shape().element_count() == 0) return r;
  return For(r.dim(-1), {r, w}, [](Tensor k, const Tensors& state) -> Tensors {
    Tensor factor = state[0], rest = state[1];
    Tensor row = At(factor, -2, k);
    Tensor diagonal = At(row, -1, k);
    Tensor lead = At(rest, -1, k);
    Tensor length = Abs(Binary(kMakeComplex, diagonal, lead));
    Tensor is_zero = Eq(length, 0);
    Tensor c = Repeat(Select(is_zero, 1, diagonal / length), row);
    Tensor s = Repeat(Select(is_zero, 0, lead / length), row);
    Tensor is_live = Positions(row, -1) >= k;
    Tensor new_row = Select(is_live, c * row + s * rest, row);
    return {DynamicUpdateSliceInDim(factor, Stack({new_row}, row.rank() - 1), row.rank() - 1, k),
            c * rest - s * row};
  })[0];
}

}  // namespace xjitc
