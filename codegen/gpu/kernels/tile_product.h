// The arithmetic of a tiled matrix product: the sums of one block's tile, held in its threads'
// registers.

#pragma once

#include <memory>

#include "codegen/gpu/kernels/panel.h"

namespace xjitc::gpu {

class TileProduct {
 public:
  // Neighbouring sums of one row of the tile. `column` is a multiple of their count.
  struct Run {
    Value row;
    Value column;
    Value sums;
  };

  virtual ~TileProduct() = default;
  // Together these add the product of two panels in shared memory. Other work may come between.
  virtual void Start(Pointer /*left*/, Pointer /*right*/) {}
  virtual void Add(Pointer left, Pointer right) = 0;
  // This thread's sums.
  virtual std::vector<Run> Runs() const = 0;
};

// For `MultiplyFragments`, from `step` on: the `a` of 16 rows, and two `b`s in a row of 8 columns.
// `lane` is the thread's number in its warp.
Values LeftFragments(const Panel& panel, Pointer memory, Value lane, Value row, int step);
Values RightFragments(const Panel& panel, Pointer memory, Value lane, Value column, int step);

// By multiply-adds. Widths are multiples of 16, and neither panel lies along the sum.
std::unique_ptr<TileProduct> MultiplyAddProduct(const ThreadBlock& block, const Panel& left,
                                                const Panel& right);

// On tensor cores. Widths are multiples of 32, and panels of bytes lie along the sum.
std::unique_ptr<TileProduct> TensorCoreProduct(const ThreadBlock& block, const Panel& left,
                                               const Panel& right, bool in_groups);

}  // namespace xjitc::gpu
