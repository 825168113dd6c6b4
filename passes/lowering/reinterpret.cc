#include "passes/lowering/reinterpret.h"

#include <algorithm>
#include <bit>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

// The unsigned `bits` as integers of a smaller `width`, along a new last dimension.
Tensor SplitBits(Tensor bits, int width) {
  Dims dims = Join(bits.dims(), {BitWidth(bits.type()) / width});
  Tensor shifts = Iota(bits.builder(), bits.type(), dims, bits.rank()) * width;
  return Convert(Broadcast(bits, dims, Sequence(0, bits.rank())) >> shifts, UnsignedType(width));
}

// Element `i` of each run of `count` consecutive elements of `x`.
Tensor Every(Tensor x, int64_t count, int64_t i) {
  int64_t runs = x.shape().element_count() / count;
  return Reshape(SliceInDim(Reshape(x, {runs, count}), 1, i, i + 1), {runs});
}

Tensor JoinBits(Tensor bits, int width) {
  int narrow = BitWidth(bits.type());
  auto part = [&](int i) { return Convert(Every(bits, width / narrow, i), UnsignedType(width)); };
  Tensor joined = part(0);
  for (int i = 1; i < width / narrow; ++i) joined = joined | part(i) << (i * narrow);
  return joined;
}

}  // namespace

bool CanReinterpret(const Shape& from, const Shape& to) {
  auto is_regular = [](const Shape& shape) {
    return std::has_single_bit<unsigned>(StoredWidth(shape.type));
  };
  return from.element_count() * StoredWidth(from.type) ==
             to.element_count() * StoredWidth(to.type) &&
         (StoredWidth(from.type) == StoredWidth(to.type) || (is_regular(from) && is_regular(to)));
}

Tensor Reinterpret(Tensor x, ElementType type, const Dims& dims) {
  if (x.type() == type) return Reshape(x, dims);
  if (x.type() == kPred) return Reinterpret(Convert(x, kU8), type, dims);
  if (type == kPred) return Convert(Reinterpret(x, kU8, dims), kPred);
  if (IsComplex(x.type())) {
    Tensors parts = {ExpandDims(Unary(kReal, x), x.rank()), ExpandDims(Unary(kImag, x), x.rank())};
    return Reinterpret(Concatenate(parts, x.rank()), type, dims);
  }
  if (IsComplex(type)) {
    Tensor parts = Reinterpret(x, RealType(type), Join(dims, {2}));
    return Reshape(x.builder().Op(kMakeComplex, {Every(parts, 2, 0), Every(parts, 2, 1)}), dims);
  }
  int from = BitWidth(x.type()), to = BitWidth(type);
  if (from != to) {
    Tensor bits = BitcastConvert(x, UnsignedType(from));
    x = from > to ? SplitBits(bits, to) : JoinBits(bits, to);
  }
  return Reshape(BitcastConvert(x, type), dims);
}

}  // namespace xjitc
