// Refuses the valid HLO that no later pass could make sense of: constants whose values were left
// out of the text, opaque values, and sorts and FFTs past their limits.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status CheckInput(Module& module, const PassOptions& options);

}  // namespace xjitc
