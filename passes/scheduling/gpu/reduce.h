// Schedules reductions, and all else that loops over reduced axes without being a tiled product.
//
// A team of threads works on each result. Where the data runs along a reduced axis, a team is
// neighbouring threads (a row reduction); otherwise neighbours take neighbouring results (a column
// reduction). A long reduction with few results is split over blocks, whose parts are
// combined in a fixed order.

#pragma once

#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

inline constexpr int64_t kMaxReduceSharedBytes = 16 << 10;

// For a normalized nest with reduced axes. On one block it takes no temporaries.
Schedule ScheduleReduce(const Nest& nest, const Site& site);

}  // namespace xjitc::gpu
