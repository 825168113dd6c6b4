// Makes every array row-major. Only `bitcast` can tell a layout from another, so it becomes the
// transposes and reshapes that give the same values, and all layouts are then dropped.
//
// Runs before any pass that builds instructions, since those have no layouts.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status LowerLayouts(Module& module, const PassOptions& options);

}  // namespace xjitc
