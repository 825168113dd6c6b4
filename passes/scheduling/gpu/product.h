// Schedules matrix products, and convolutions as implicit ones.
//
// A block computes one tile of the result, on tensor cores if the factors are f16, bf16 or s8. A
// long sum with few tiles is split over blocks, and a second launch adds the parts in a fixed
// order.

#pragma once

#include "ir/kernel/contraction.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

Schedule ScheduleProduct(const Nest& nest, const Contraction& match, const Site& site);

}  // namespace xjitc::gpu
