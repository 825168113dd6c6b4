// Takes weights and ranged sizes out of a plan's signature. The modules still take them as
// arguments, which the runtime supplies.

#pragma once

#include "frontend/list_arrays.h"
#include "ir/program/plan.h"

namespace xjitc {

// `weights` go by name, as `match_arrays.h` has it. The last arguments are those of `sizes`.
absl::Status SupplyArguments(Plan& plan, const std::vector<ListedArray>& weights,
                             RangedSizes sizes);

}  // namespace xjitc
