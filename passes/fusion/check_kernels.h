// Checks the kernels of optimized HLO that is fed back in, which someone may have edited.
//
// Lowering and fusion leave the inside of a kernel alone, and the back ends count on it being what
// those passes would have made. A kernel that is valid HLO but not of that form is an error.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status CheckKernels(Module& module, const PassOptions& options);

}  // namespace xjitc
