// Recognizes the convolutions that Winograd's minimal filtering suits: see `cpu/winograd.h`.

#pragma once

#include <optional>

#include "ir/target.h"
#include "passes/nest/contraction.h"

namespace xjitc {

// A 3x3 convolution of f32 with unit strides, whose features lie last in all three arrays.
struct WinogradSchedule {
  int inputs() const { return outputs + 2; }
  int64_t points() const { return int64_t{inputs()} * inputs(); }

  int outputs = 2;  // Along each side of a patch: 2 or 4.
  AxisSet image_axes = 0;
  int height_axis = 0;
  int width_axis = 0;
  // Of the result. The two axes after it are the window's rows, and their contents.
  int feature_axis = 0;
  int64_t input_features = 0;
  int lanes = 1;
  int tile_rows = 1;  // Of the register tile: patches, by vectors of features.
  int tile_vectors = 1;
  int64_t block_tiles = 1;  // The tiles of patches that are transformed together.
  int64_t patch_count = 0;
  double cycles = 0;
};

// Gives nothing for a convolution that asks for more than the default precision.
std::optional<WinogradSchedule> ScheduleWinograd(const Nest& nest, const Contraction& contraction,
                                                 const CpuTarget& target);

}  // namespace xjitc
