// Small builders that several lowerings share.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

Tensor FreshToken(Builder& builder);
// A value of any shape, whose arrays are all zero.
Tensor Zeros(Builder& builder, const Shape& shape);

// The results of an op that gives a tuple only when it has several, and the reverse.
Tensors Unpack(Tensor results);
Tensor Pack(const Tensors& results);
// Packs the results that stand for those of `op`, which may give even one as a tuple.
Tensor PackLike(Tensor op, const Tensors& results);

Tensors Subrange(const Tensors& tensors, int64_t begin, int64_t end);

// The narrower of s32 and s64 that can number `count` elements.
ElementType IndexType(int64_t count);
// Each element's row-major position.
Tensor LinearIota(Builder& builder, ElementType type, const Dims& dims);

// Row `index` of `x` along `dimension`, without that dimension, and `x` with that row replaced.
Tensor RowAt(Tensor x, int64_t dimension, Tensor index);
Tensor WithRowAt(Tensor x, int64_t dimension, Tensor index, Tensor row);
// One element, as a scalar.
Tensor ElementOf(Tensor vector, int64_t i);
// `x` with a new dimension of size 1 at `dimension`.
Tensor ExpandDims(Tensor x, int64_t dimension);

// `x`, which must reach memory. Fusion would see through a mere copy.
Tensor Stored(Tensor x);

// A copy of `original` with other operands, attributes and shape. Unlike `Builder::Op`, it keeps
// the `backend_config` and the annotations.
Tensor Reissue(Builder& builder, const Instruction& original, const Tensors& operands, Attrs attrs,
               Shape shape);

}  // namespace xjitc
