// What a computation that is being imported knows about ranged sizes: which of its small integer
// arrays are formulas of them, and which dimensions of its arrays.
//
// An array with a ranged dimension is a padded one under `set-dimension-size` ops. Only the padded
// array crosses into another computation. Each takes the ranged sizes too, and works out from them
// the sizes of what it is given.

#pragma once

#include <map>

#include "absl/container/flat_hash_map.h"
#include "ir/analysis/size_algebra.h"
#include "ir/definitions/padded_arrays.h"

namespace xjitc::stablehlo {

class Frame;

class RangedValues {
 public:
  // `sizes` holds an s32 scalar of `frame` for each range.
  RangedValues(Frame& frame, SizeAlgebra& algebra, Tensors sizes);

  SizeAlgebra& algebra() const { return algebra_; }
  const Tensors& sizes() const { return sizes_; }

  // A formula for each element of `value`, or none unless all have one.
  Dims ElementsOf(Tensor value);
  // If they are all constant, the frame comes to know the value.
  void SetElements(Tensor value, const Dims& formulas);
  // Works them out for a new op, if its operands have some.
  void NoteElements(Tensor op);
  // An s32 scalar.
  Tensor Emit(int64_t formula);

  // A formula for each dimension of an array. One that data decides is `SizeAlgebra::kUnknown`.
  Dims SizesOf(Tensor array);
  // The largest that each of these sizes can be.
  Dims Bounds(const Dims& formulas);
  // The static array `data` with these sizes, and cut or padded to their bounds.
  Tensor WithSizes(Tensor data, const Dims& formulas);

 private:
  int64_t Elementwise(Tensor op, const Dims& operands);

  Frame& frame_;
  SizeAlgebra& algebra_;
  Tensors sizes_;
  absl::flat_hash_map<InstId, Dims> elements_;
  std::map<int64_t, Tensor> emitted_;
};

}  // namespace xjitc::stablehlo
