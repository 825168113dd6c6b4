// Moves a long dimension behind the short ones that follow it, where that fills a CPU's vectors:
// the batch of a `vmap` over small arrays, or the particles of an array of coordinates.
//
// Arguments and results keep their order, so they are transposed on the way in and out.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status OrderDimensions(Module& module, const PassOptions& options);

}  // namespace xjitc
