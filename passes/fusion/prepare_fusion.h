// Rewrites the few ops whose plain form would make a poor kernel.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status PrepareFusion(Module& module, const PassOptions& options);

}  // namespace xjitc
