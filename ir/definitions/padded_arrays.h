// Arrays with dynamic dimensions, as static ones. An array keeps its bound as its size, and what
// lies past its real size is undefined. Until they are all lowered, `set-dimension-size` ops carry
// the sizes.

#pragma once

#include <utility>
#include <vector>

#include "ir/rewrite/builder.h"

namespace xjitc {

// The frontend attribute of a module that has such arrays.
inline constexpr char kPaddedAttribute[] = "xjitc.padded";

// An s32 scalar for each dynamic dimension, and an invalid tensor for each static one.
using Sizes = Tensors;

struct Padded {
  // Takes the `set-dimension-size` ops off `x`.
  static Padded Of(Tensor x);

  Tensor Size(int64_t dimension) const;
  bool IsDynamic() const;
  // The data with `filler` past its size in each of `dimensions`.
  Tensor Masked(const Dims& dimensions, Tensor filler) const;
  // The data, for a reader whose positions do not show that it stays within those sizes. An
  // uninitialized filler tells `passes/fusion/find_needs.h` so, and is dropped there.
  Tensor Unneeded(const Dims& dimensions) const;
  Tensor Unneeded() const { return Unneeded(Sequence(0, data.rank())); }

  Tensor data;
  Sizes sizes;
};

// Gives each array of `results` the sizes.
Tensor AttachSizes(Tensor results, const Sizes& sizes);

// Places between dimensions, of an operand and of its reshape, that have as many live elements
// before them in both. Ascending, and without the two ends.
using Seams = std::vector<std::pair<int64_t, int64_t>>;

// The live elements of `x` in row-major order, dealt out to an array of `dims` and `sizes`.
Tensor Regroup(const Padded& x, const Dims& dims, const Sizes& sizes, const Seams& seams);

// The start indices of a gather, none above its entry of `limits`, which has an s32 scalar or an
// invalid tensor for each dimension of the operand.
Tensor LimitStarts(Tensor indices, const GatherAttrs& attrs, const Tensors& limits);

}  // namespace xjitc
