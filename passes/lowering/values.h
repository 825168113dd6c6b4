// Small builders that several lowerings share.

#pragma once

#include "ir/builder.h"

namespace xjitc {

// A fusion that the back end made, in optimized HLO that is compiled again.
bool IsKernel(const Instruction& instruction);

Tensor FreshToken(Builder& builder);
// A value of any shape, whose arrays are all zero.
Tensor Zeros(Builder& builder, const Shape& shape);

// The results of an op that gives a tuple only when it has several, and the reverse.
Tensors Unpack(Tensor results);
Tensor Pack(const Tensors& results);

Tensors Join(Tensors first, const Tensors& second);
Tensors Subrange(const Tensors& tensors, int64_t begin, int64_t end);

// The narrower of s32 and s64 that can number `count` elements.
ElementType IndexType(int64_t count);
// Each element's row-major position.
Tensor LinearIota(Builder& builder, ElementType type, const Dims& dims);

// A copy of `op` with other operands and a shape to match. Unlike `Builder::Op`, it keeps the
// `backend_config` and the annotations.
Tensor Reissue(Tensor op, const Tensors& operands, Attrs attrs, Shape shape);

}  // namespace xjitc
