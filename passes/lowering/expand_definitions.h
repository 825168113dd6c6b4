// Replaces the ops of `ir/definitions/definitions.h` by their definitions.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ExpandDefinitions(Module& module, const PassOptions& options);

}  // namespace xjitc
