// How a CPU runs a nest as loops, which keep the order of its axes.

#pragma once

#include <algorithm>
#include <optional>

#include "ir/kernel/nest.h"

namespace xjitc {

// An array to start fetching, at `address`, from the innermost loop that moves along it.
struct Prefetch {
  bool of_result = false;
  int64_t array = 0;
  IndexExpr address;
};

// Sums down the columns of a large array read this many rows at a time: few enough for the CPU's
// own prefetcher to follow them all.
inline constexpr int64_t kSweptRows = 8;

// The partial sums of so many rows wait on the stack to be folded.
inline constexpr int64_t kRowsPerBlock = 64;

// Neighbours, or one part of neighbouring complex numbers.
inline bool IsTileStride(std::optional<int64_t> stride) { return stride == 1 || stride == 2; }

struct LoopSchedule {
  int vector_axis = -1;  // None, if negative.
  int lanes = 1;         // A power of two. It may fill several registers.
  // Loads that are strided along the vector axis but close along `tile_axis`. They are read
  // `tile` elements of that axis at a time, and transposed.
  std::vector<NodeId> transposed;
  int tile_axis = -1;
  int tile = 1;
  std::optional<Gate> gate;  // Tiles that it shuts are not fetched.
  // Where the lanes hold terms, `result_lanes` neighbouring results along the last parallel axis
  // may be finished together. Their partial sums are folded into vectors, `folded_lanes` at a time.
  int result_axis = -1;
  int result_lanes = 1;
  int folded_lanes = 1;
  // A short vector axis may be taken whole, for `rows` neighbouring points of `row_axis` at once.
  // That is then the innermost loop, and every address has strides along both.
  int row_axis = -1;
  int rows = 1;
  bool unrolls_tile = false;  // There is so little else to do that the tile stays in registers.
  bool unrolls_last = false;  // The innermost loop has few trips, and is written out.
  // Whether one masked loop takes the place of a plain one and a copy of its body for the
  // leftovers.
  bool masks_always = false;
  // Conditions whose value is known in every whole vector but the first and the last. Those two
  // then have copies of the body, where the conditions are constants too.
  std::vector<std::pair<NodeId, bool>> known_inside;
  bool sweeps = false;  // See `kSweptRows`.
  std::vector<Prefetch> prefetches;
  // Rows of large arrays that data picks, anew at each point of `lookup_axis`. They are fetched a
  // few points ahead.
  std::vector<Prefetch> lookups;
  int lookup_axis = -1;
  double cycles = 0;  // A rough estimate, on one core.

  // Of a vector that holds all the `rows`.
  int AllLanes(const Nest& nest) const {
    return rows > 1 ? CeilPowerOfTwo(rows * nest.axes[vector_axis].extent) : lanes;
  }
  // How many points of `axis` one trip of its loop covers.
  int64_t Step(int axis) const {
    if (axis == result_axis) return result_lanes;
    if (axis == row_axis) return rows;
    return axis == vector_axis ? lanes : axis == tile_axis ? tile : 1;
  }
};

// The box of some axes, cut into cells: the leading axes into single steps, then one into runs.
struct Cells {
  struct Cut {
    int axis = 0;
    int64_t extent = 1;
    int64_t step = 1;   // Of the axis's loop. Runs begin on one.
    int64_t count = 1;  // Of runs.

    int64_t step_count() const { return std::max<int64_t>(extent / step, 1); }
  };

  int64_t count() const;
  // The most points of `axis` that a cell has.
  int64_t Length(int axis, int64_t extent) const;

  std::vector<Cut> cuts;
};

// A map, a reduction, an update or a scatter.
struct Loops {
  // A reduction in parts leaves partial results, which a second step combines in a fixed order.
  struct InParts {
    int64_t count = 1;
    Cells terms;   // Each part sums a run of these blocks.
    Cells totals;  // The tasks of the second step.
  };
  // In a scatter of whole rows, each task owns a run of the result's rows.
  struct ByRows {
    IndexExpr row;  // That an update goes to.
    int64_t rows_per_task = 1;
    int64_t tasks = 1;
  };

  // A store of a select, one of whose arms is the same element of an operand. Where the result is
  // that operand's buffer and the select picks that arm, the store changes nothing.
  struct Keep {
    int64_t operand = 0;
    Gate gate;  // It passes the operand's element.
  };

  Nest nest;  // One piece of the body's. It may have no stores.
  LoopSchedule order;
  // Short loops are written out and their leftovers take no masks, so that LLVM can keep the arrays
  // in registers.
  bool in_registers = false;
  int running_sums = 1;  // There, terms go to so many in turn, since each waits for itself.
  Cells cells;           // Of the parallel axes: a task for each, or for each part of each.
  std::optional<InParts> parts;
  std::optional<ByRows> rows;
  // For each store, if all have some. Their conditions vary along the first `tested_axes` loops
  // alone, inside which nothing runs if every store keeps.
  std::vector<std::vector<Keep>> keeps;
  int tested_axes = 0;
};

}  // namespace xjitc
