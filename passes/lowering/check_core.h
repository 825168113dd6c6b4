// Checks that only the core is left (see docs/architecture.md), so that what xjitc cannot compile
// is an error that names it, and a program that compiles also links.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status CheckCore(Module& module, const PassOptions& options);

}  // namespace xjitc
