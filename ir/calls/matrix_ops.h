// Ops on batches of matrices: arrays whose last two dimensions are rows and columns. A vector that
// goes with them has the same batch and one more dimension.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

Tensor Transposed(Tensor a);
// A real array is its own conjugate, and its own real part.
Tensor Conjugated(Tensor x);
Tensor RealPart(Tensor x);
inline Tensor Adjoint(Tensor a) { return Conjugated(Transposed(a)); }
// In full precision, whatever the flags allow.
Tensor MatrixProduct(Tensor a, Tensor b);

// The s32 position of each element along `dimension`, which counts from the end if negative.
Tensor Positions(Tensor x, int64_t dimension);
// Repeats `x`, which has the leading dimensions of `like`, along the others.
Tensor Repeat(Tensor x, Tensor like);
// A matrix as large as `like`, with `row` in each of its rows.
Tensor RepeatRow(Tensor row, Tensor like);
// The slice at `index` along `dimension`, without that dimension.
Tensor At(Tensor x, int64_t dimension, int64_t index);
Tensor At(Tensor x, int64_t dimension, Tensor index);
// The reverse: joins `slices` along a new `dimension`.
Tensor Stack(Tensors slices, int64_t dimension);

}  // namespace xjitc
