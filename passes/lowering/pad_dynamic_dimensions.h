// Makes every bounded dynamic dimension static: see `ir/definitions/padded_ops.h`.
//
// The pass pushes `set-dimension-size` from operands to results until it reaches the root. An entry
// parameter is as large as its bound. Expects flat tuples.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status PadDynamicDimensions(Module& module, const PassOptions& options);

}  // namespace xjitc
