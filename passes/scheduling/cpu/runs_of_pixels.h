// Sums in which each channel has weights of its own, as those of a depthwise convolution do. The
// lanes hold channels, and a run of neighbouring pixels, one in each register, shares each weight.

#pragma once

#include <optional>

#include "passes/scheduling/cpu/plan_nest.h"

namespace xjitc {

// Nothing, if `nest` is no such sum or other lanes are asked for.
std::optional<NestPlan> PlanRunsOfPixels(const Nest& nest, const CpuTarget& target,
                                         const KernelChoices& choices);

}  // namespace xjitc
