// Makes every bounded dynamic dimension static. An array keeps its bound as its size, with anything
// past its real size left undefined, and ops that would see those elements get neutral ones
// instead.
//
// The pass pushes `set-dimension-size` from operands to results until it reaches the root. An entry
// parameter is as large as its bound. Expects flat tuples.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status PadDynamicDimensions(Module& module, const PassOptions& options);

}  // namespace xjitc
