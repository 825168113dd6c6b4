// Starts the outputs of a `scan` uninitialized. JAX fills them with zeros, though the trips then
// write every row and read none.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status SkipOutputFill(Module& module, const PassOptions& options);

}  // namespace xjitc
