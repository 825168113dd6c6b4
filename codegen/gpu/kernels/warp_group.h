// Hopper's `wgmma`, by which a group of four warps multiplies 64 rows at once, straight from panels
// in shared memory.

#pragma once

#include "codegen/gpu/kernels/panel.h"

namespace xjitc::gpu {

inline constexpr int kGroupThreads = 4 * kWarpThreads;

// A panel's rows from `first_row` on.
struct PanelRows {
  const Panel& panel;
  Pointer memory;
  Value first_row;
};

// These add to `sums` the product over the panels' whole depth, and wait for it. Each warp has 16
// rows, and each of `sums` is like those of `MultiplyFragments`, for the next 8 columns.
Values MultiplyInGroup(const PanelRows& left, const PanelRows& right, const Values& sums);
// The left side is the `a` of each step.
Values MultiplyInGroup(const std::vector<Values>& left, const PanelRows& right, const Values& sums);

}  // namespace xjitc::gpu
