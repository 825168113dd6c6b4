// Replaces calls, fusions and async pairs by the computations that they run, and gives every other
// caller a copy of its callees, so that a later pass can change one loop without changing another.
//
// A call's places and control dependencies pass on to its body. Kernels stay as they are.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status InlineCalls(Module& module, const PassOptions& options);

}  // namespace xjitc
