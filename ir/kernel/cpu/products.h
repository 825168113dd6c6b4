// How a CPU runs a matrix product or a convolution.

#pragma once

#include "ir/kernel/contraction.h"
#include "ir/kernel/cpu/loops.h"
#include "ir/kernel/cpu/spread.h"

namespace xjitc {

// The product is made in tiles of `tile_rows` rows by one panel of columns, whose sums stay in
// registers. A block of the right operand, `block_panels` panels by `block_depth` terms, is packed
// to stay in the second-level cache while the rows of the left one pass by it, mostly unpacked.
struct ContractionSchedule {
  int column_axis = 0;  // The one along the lanes.
  // If that is one panel wide, the other column axes, which then number the panels. Otherwise each
  // point of those is a product of its own.
  AxisSet panel_axes = 0;
  int lanes = 1;  // Of one register.
  int tile_rows = 1;
  int tile_vectors = 1;
  bool packs_left = false;
  bool packs_right = false;
  // The loops that pack each side. If the left one's lanes are rows, they take a tile's at a time.
  LoopSchedule left_loops;
  LoopSchedule right_loops;
  bool streams_right = false;  // It comes from memory, unpacked, a few whole rows at a time.
  int64_t block_panels = 1;
  int64_t block_depth = 1;
  int64_t block_tiles = 1;  // How many tiles of rows share one packing of a block.
  double cycles = 0;        // A rough estimate, on one core.

  int panel_width() const { return lanes * tile_vectors; }
  int64_t PanelCount(const Nest& nest) const {
    return nest.PointCount(panel_axes) * CeilDiv(nest.axes[column_axis].extent, panel_width());
  }
};

struct TiledProduct {
  // Counts those of each product of a batch.
  int64_t ColumnBlockCount() const {
    AxisSet groups = (contraction.batch | contraction.columns) & ~AxisBit(tiling.column_axis) &
                     ~tiling.panel_axes;
    return nest.PointCount(groups) * CeilDiv(tiling.PanelCount(nest), tiling.block_panels);
  }
  int64_t BlockCount() const {
    return ColumnBlockCount() *
           CeilDiv(nest.PointCount(contraction.rows), tiling.tile_rows * tiling.block_tiles);
  }

  Nest nest;
  Contraction contraction;
  ContractionSchedule tiling;
  Cells terms;     // The blocks of the sum.
  int unroll = 1;  // Terms in a trip of the innermost loop. Blocks of them are whole trips.
  LoopSchedule epilogue_loops;
  bool unrolls_epilogue = false;  // Over the rows of a tile, whose sums then stay in registers.
  std::optional<Gate> gate;       // Tiles that it shuts are not summed.
  // Each tile sums only from the first to the last term at which its left side is not zero, which
  // under attention's masks may be few. That changes no bit, because a block that is not all finite
  // is summed in full.
  bool trims_zeros = false;
  // The left side holds bytes of the other sign than the CPU's dot instruction takes.
  bool is_biased = false;
  NodeId streamed_load;                  // Of the right side, if that streams.
  std::vector<NodeId> prefetched_loads;  // Their next block is fetched while this one is used.
  // A block's first tile packs the right side as it sums, which hides the time of the copy.
  bool packs_in_passing = false;
  // In a chain, so many tiles in a row may have the same right side, as those of one head of an
  // attention do. A step before the tiles then packs it once for them, a block at a time.
  int64_t tiles_per_packing = 0;
  Spread packings;
  // Blocks of rows by blocks of columns. Neighbours go to one thread, and have the same rows or
  // else the same columns.
  Spread blocks;
  bool neighbours_share_rows = false;
};

// A 3x3 convolution of f32 with unit strides, whose features lie last in all three arrays.
struct WinogradSchedule {
  int inputs() const { return outputs + 2; }
  int64_t BlockCount() const { return CeilDiv(patch_count, block_tiles * tile_rows) * panel_parts; }
  int64_t points() const { return int64_t{inputs()} * inputs(); }

  int outputs = 2;  // Along each side of a patch: 2 or 4.
  NodeId image;     // The loads of the two factors, which may be of 16 bits.
  NodeId filter;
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
  int64_t block_depth = 1;  // The input features whose part of the filter is.
  int64_t panel_parts = 1;  // So many tasks share the features of each block.
  // Whether a step before them transforms all patches. Otherwise each task transforms its own.
  bool shares_input = false;
  int64_t patch_count = 0;
  double cycles = 0;
};

struct WinogradProduct {
  Nest nest;
  Contraction contraction;
  WinogradSchedule tiling;
  Spread blocks;  // Of patches.
  Spread shared_patches;
};

}  // namespace xjitc
