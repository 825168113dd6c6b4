// Schedules the kernels whose points are independent, and scatters.
//
// Threads follow the stores, a vector each.

#pragma once

#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

// For a normalized nest without reduced axes, no two of whose points write one element.
Grid ScheduleMap(const Nest& nest, const Site& site);

// For a normalized scatter into arrays of `target_size` elements, whose updates may meet.
Schedule ScheduleScatter(const Nest& nest, int64_t target_size);

// One grid that holds the blocks of all of `grids`.
Grid JoinGrids(std::vector<Grid> grids);

}  // namespace xjitc::gpu
