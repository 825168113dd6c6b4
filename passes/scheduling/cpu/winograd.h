// Recognizes the convolutions that Winograd's minimal filtering suits: see
// `codegen/cpu/winograd.h`.

#pragma once

#include <optional>

#include "ir/kernel/cpu/products.h"
#include "ir/target/target.h"
#include "passes/bodies/match_contraction.h"

namespace xjitc {

// Whether the precision that was asked for does.
bool AllowsWinograd(const ConvolutionAttrs& attrs);
// Whether so many features save more products than their transforms cost.
bool RepaysWinograd(int64_t inputs, int64_t outputs);

// Gives nothing for a convolution that asks for more than the default precision.
std::optional<WinogradSchedule> ScheduleWinograd(const Nest& nest, const Contraction& contraction,
                                                 const CpuTarget& target);

}  // namespace xjitc
