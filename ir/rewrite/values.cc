#include "ir/rewrite/values.h"

#include <limits>

#include "ir/rewrite/ops.h"

namespace xjitc {

Tensor FreshToken(Builder& builder) {
  return builder.Add({.opcode = kAfterAll, .shape = Shape::Token()});
}

Tensor Zeros(Builder& builder, const Shape& shape) {
  if (shape.is_array()) {
    if (shape.element_count() == 0) {
      return Constant(builder, Literal(Shape::Array(shape.type, shape.dims)));
    }
    return Broadcast(Constant(builder, Literal(Shape::Array(shape.type))), shape.dims);
  }
  if (!shape.is_tuple()) return FreshToken(builder);
  Tensors elements;
  for (const Shape& element : shape.elements) elements.push_back(Zeros(builder, element));
  return MakeTuple(builder, elements);
}

Tensors Unpack(Tensor results) {
  return results.shape().is_tuple() ? Untuple(results) : Tensors{results};
}

Tensor Pack(const Tensors& results) {
  return results.size() == 1 ? results[0] : MakeTuple(results[0].builder(), results);
}

Tensor PackLike(Tensor op, const Tensors& results) {
  return op.shape().is_tuple() ? MakeTuple(op.builder(), results) : results[0];
}

Tensors Subrange(const Tensors& tensors, int64_t begin, int64_t end) {
  return {tensors.begin() + begin, tensors.begin() + end};
}

ElementType IndexType(int64_t count) {
  return count <= std::numeric_limits<int32_t>::max() ? kS32 : kS64;
}

Tensor LinearIota(Builder& builder, ElementType type, const Dims& dims) {
  return Reshape(Iota(builder, type, {Product(dims)}, 0), dims);
}

Tensor RowAt(Tensor x, int64_t dimension, Tensor index) {
  return Reshape(DynamicSliceInDim(x, dimension, index, 1),
                 Pick(x.dims(), Complement({dimension}, x.rank())));
}

Tensor WithRowAt(Tensor x, int64_t dimension, Tensor index, Tensor row) {
  return DynamicUpdateSliceInDim(x, ExpandDims(row, dimension), dimension, index);
}

Tensor ElementOf(Tensor vector, int64_t i) { return Reshape(SliceInDim(vector, 0, i, i + 1), {}); }

Tensor ExpandDims(Tensor x, int64_t dimension) {
  Dims dims = x.dims();
  dims.insert(dims.begin() + dimension, 1);
  return Reshape(x, std::move(dims));
}

Tensor Stored(Tensor x) { return x.builder().Op(kOptBarrier, {x}); }

Tensor Reissue(Builder& builder, const Instruction& original, const Tensors& operands, Attrs attrs,
               Shape shape) {
  Instruction copy = original;
  copy.attrs = std::move(attrs);
  if (copy.shape != shape && copy.annotations().sharding) {
    Annotations annotations = copy.annotations();
    annotations.sharding.reset();
    copy.set_annotations(std::move(annotations));
  }
  copy.shape = std::move(shape);
  return builder.Copy(copy, operands);
}

}  // namespace xjitc
