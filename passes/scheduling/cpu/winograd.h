// Recognizes the convolutions that Winograd's minimal filtering suits: see
// `codegen/cpu/winograd.h`.

#pragma once

#include <optional>

#include "ir/kernel/cpu/products.h"
#include "ir/target/target.h"
#include "passes/bodies/match_contraction.h"
#include "passes/scheduling/cpu/contraction_schedule.h"

namespace xjitc {

// Whether the precision that was asked for does, and no instruction serves a filter that is stored
// as `type` better.
bool AllowsWinograd(const ConvolutionAttrs& attrs, ElementType type, const CpuTarget& target);
// The tiles of registers that divide so many output features.
std::vector<TileChoice> WinogradTiles(int64_t features, const CpuTarget& target);
// Whether so many features save more products than their transforms cost.
bool RepaysWinograd(int64_t inputs, int64_t outputs);

// Gives nothing for a convolution that asks for more than the default precision.
std::optional<WinogradSchedule> ScheduleWinograd(const Nest& nest, const Contraction& contraction,
                                                 const CpuTarget& target);

}  // namespace xjitc
