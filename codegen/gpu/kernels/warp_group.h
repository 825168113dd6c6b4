// Hopper's `wgmma`, by which a group of four warps multiplies 64 rows at once, straight from panels
// in shared memory.

#pragma once

#include "codegen/gpu/kernels/panel.h"

namespace xjitc::gpu {

// A panel's rows from `first_row` on.
struct PanelRows {
  const Panel& panel;
  Pointer memory;
  Value first_row;
};

// These start to add to `sums` the product over the panels' whole depth. Each warp has 16 rows, and
// each of `sums` is like those of `MultiplyFragments`, for the next 8 columns. What they give may
// only go to `FinishInGroup`.
Values StartInGroup(const PanelRows& left, const PanelRows& right, const Values& sums);
// The left side is the `a` of each step. It must be made anew for each trip of a loop, since
// `ptxas` 13.0 gives its registers to other values afterwards.
Values StartInGroup(const std::vector<Values>& left, const PanelRows& right, const Values& sums);

// Waits for all products that were started, and gives the `sums` of one.
Values FinishInGroup(const Values& sums);

}  // namespace xjitc::gpu
