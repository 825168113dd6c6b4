#include "ir/calls/matrix_ops.h"

#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

int64_t FromStart(Tensor x, int64_t dimension) {
  return dimension < 0 ? dimension + x.rank() : dimension;
}

Tensor Squeeze(Tensor x, int64_t dimension) {
  return Reshape(x, Pick(x.dims(), Complement({dimension}, x.rank())));
}

}  // namespace

Tensor Transposed(Tensor a) {
  Dims permutation = Join(Sequence(0, a.rank() - 2), {a.rank() - 1, a.rank() - 2});
  if (a.opcode() == kTranspose && a.attrs<DimensionsAttrs>().dimensions == permutation) {
    return a.operand(0);
  }
  return Transpose(a, permutation);
}

Tensor RealPart(Tensor x) { return IsComplex(x.type()) ? Unary(kReal, x) : x; }

Tensor Conjugated(Tensor x) {
  if (!IsComplex(x.type())) return x;
  Tensor re = RealPart(x);
  return Binary(kMakeComplex, re, -Unary(kImag, x));
}

Tensor MatrixProduct(Tensor a, Tensor b) {
  Dims batch = Sequence(0, a.rank() - 2);
  return Dot(
      a, b,
      {batch, {a.rank() - 1}, batch, {a.rank() - 2}, {Precision::kHighest, Precision::kHighest}});
}

Tensor Positions(Tensor x, int64_t dimension) {
  return Iota(x.builder(), kS32, x.dims(), FromStart(x, dimension));
}

Tensor Repeat(Tensor x, Tensor like) { return Broadcast(x, like.dims(), Sequence(0, x.rank())); }

Tensor RepeatRow(Tensor row, Tensor like) {
  return Broadcast(row, like.dims(), Complement({like.rank() - 2}, like.rank()));
}

Tensor At(Tensor x, int64_t dimension, int64_t index) {
  dimension = FromStart(x, dimension);
  return Squeeze(SliceInDim(x, dimension, index, index + 1), dimension);
}

Tensor At(Tensor x, int64_t dimension, Tensor index) {
  dimension = FromStart(x, dimension);
  return Squeeze(DynamicSliceInDim(x, dimension, index, 1), dimension);
}

Tensor Stack(Tensors slices, int64_t dimension) {
  Dims dims = slices[0].dims();
  dims.insert(dims.begin() + dimension, 1);
  for (Tensor& slice : slices) slice = Reshape(slice, dims);
  return Concatenate(slices, dimension);
}

}  // namespace xjitc
