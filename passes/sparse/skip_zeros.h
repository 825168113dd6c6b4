// Takes the work out of dots of which one factor is nearly all zeros. JAX writes a resize, a lookup
// and a ragged dot that way, because a TPU multiplies faster than it gathers.
//
// Zero times an infinity or a NaN is NaN. So each rule still looks at the whole other factor, once,
// and gives NaN wherever the dot would.
//
// Expects a simplified module, and leaves those for GPUs alone.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status SkipZeros(Module& module, const PassOptions& options);

}  // namespace xjitc
