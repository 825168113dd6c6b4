// Turns loops and branches into straight code, where it can then fuse with what surrounds it:
//
// - a loop that runs once or never, and a conditional whose selector is a constant;
// - a short loop of element-wise work, such as the five rounds of JAX's random number generator;
// - a conditional whose branches are so small that all can run, and a `select` can pick the result.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status StraightenControlFlow(Module& module, const PassOptions& options);

}  // namespace xjitc
