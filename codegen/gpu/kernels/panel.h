// One factor of a tiled matrix product, on its way from the operands to shared memory.
//
// A panel is `width` rows (of the left factor) or columns (of the right) by `depth` steps of the
// sum. Its elements are whatever the nest computes there, so a convolution's windows and padding,
// and any fused producer, need no code of their own.

#pragma once

#include "codegen/gpu/kernels/sweep.h"

namespace xjitc::gpu {

// The type of at most 16 bits that holds every value of node `id` exactly, if it is one widened.
std::optional<ElementType> NarrowTypeOf(const Nest& nest, NodeId id);

struct Panel {
  NodeId node;
  Sweep across;  // Its rows or columns.
  Sweep along;   // The sum.
  int width = 0;
  int depth = 0;
  ElementType type = kF32;  // That of the node, or its narrow type.
  // Whether neighbouring threads, and the lanes of their vectors, go along the sum.
  bool fetches_along = true;
  int lanes = 1;
  // Whether neighbours in shared memory go along the sum.
  bool lies_along = false;

  // Chooses `fetches_along` and `lanes`, for loads that are contiguous in `axis`.
  void FollowLoads(std::optional<int> axis);

  // The padding spreads the reads of a warp over all banks.
  int pitch() const { return (lies_along ? depth : width) + kVectorBytes / ByteWidth(type); }
  int size() const { return pitch() * (lies_along ? width : depth); }
  Value Offset(Value row, Value step) const {
    return lies_along ? row * pitch() + step : step * pitch() + row;
  }

  // This thread's share of the panel that starts at `first_row` and `first_step`, with zeros
  // outside the factor. `at` has the batch bound.
  Values Fetch(const ThreadBlock& block, const NestEvaluator& at, Value first_row,
               Value first_step) const;
  void Stash(const ThreadBlock& block, const Values& share, Pointer memory) const;
};

}  // namespace xjitc::gpu
