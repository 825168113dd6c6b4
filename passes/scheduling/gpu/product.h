// Schedules matrix products, and convolutions as implicit ones.
//
// A block computes one tile of the result, on tensor cores if the factors are narrow enough. A
// long sum with few tiles is split over blocks, whose parts are added in a fixed order.

#pragma once

#include "ir/kernel/contraction.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

Schedule ScheduleProduct(const Nest& nest, const Contraction& match, const Site& site);

}  // namespace xjitc::gpu
