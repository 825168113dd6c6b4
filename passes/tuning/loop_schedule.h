// Chooses how a CPU runs the loops of a nest: which axis goes along the lanes, and how many at
// once.
//
// The loops keep the order of the axes. Any axis may be the vector one, since the last dimension of
// an array may be 3; each is costed by the instructions that it would take.

#pragma once

#include <vector>

#include "ir/target.h"
#include "passes/nest/nest.h"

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

struct LoopSchedule {
  int vector_axis = -1;  // None, if negative.
  int lanes = 1;         // A power of two. It may fill several registers.
  // Loads that are strided along the vector axis but contiguous along `tile_axis`. They are read
  // `tile` elements of that axis at a time, and transposed.
  std::vector<NodeId> transposed;
  int tile_axis = -1;
  int tile = 1;
  bool unrolls_tile = false;  // There is so little else to do that the tile stays in registers.
  // Whether one masked loop takes the place of a plain one and a copy of its body for the
  // leftovers.
  bool masks_always = false;
  bool sweeps = false;  // See `kSweptRows`.
  std::vector<Prefetch> prefetches;
  // Rows of large arrays that data picks, anew at each point of `lookup_axis`. They are fetched a
  // few points ahead.
  std::vector<Prefetch> lookups;
  int lookup_axis = -1;
  double cycles = 0;  // A rough estimate, on one core.

  // How many points of `axis` one trip of its loop covers.
  int64_t Step(int axis) const {
    return axis == vector_axis ? lanes : axis == tile_axis ? tile : 1;
  }
};

// `nest` is one piece: see `SplitIntoPieces`. Unless `lanes` is 0, it is the most to take at once.
LoopSchedule ScheduleLoops(const Nest& nest, const CpuTarget& target, int lanes = 0);

// A schedule for computing just `nodes`, with `lanes` along `vector_axis`. Only `tile_axes` may be
// tiled.
LoopSchedule ScheduleAlong(const Nest& nest, const std::vector<NodeId>& nodes, int vector_axis,
                           int lanes, AxisSet tile_axes);

}  // namespace xjitc
