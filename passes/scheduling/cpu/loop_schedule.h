// Chooses how a CPU runs the loops of a nest: which axis goes along the lanes, and how many at
// once.
//
// The loops keep the order of the axes. Any axis may be the vector one, since the last dimension of
// an array may be 3; each is costed by the instructions that it would take.

#pragma once

#include <vector>

#include "ir/kernel/cpu/loops.h"
#include "ir/target/target.h"

namespace xjitc {

// `nest` is one piece: see `SplitIntoPieces`. Unless `lanes` is 0, it is the most to take at once.
LoopSchedule ScheduleLoops(const Nest& nest, const CpuTarget& target, int lanes = 0);

// A schedule for computing just `nodes`, with `lanes` along `vector_axis`. Only `tile_axes` may be
// tiled.
LoopSchedule ScheduleAlong(const Nest& nest, const std::vector<NodeId>& nodes, int vector_axis,
                           int lanes, AxisSet tile_axes);

}  // namespace xjitc
