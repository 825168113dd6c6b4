// Replaces each `fft` with real arithmetic on slices, which fusion turns into a few vector loops.
//
// Expects static shapes. `expand-complex` must follow.

#pragma once

#include "passes/pass.h"

namespace xjitc {

absl::Status ExpandFft(Module& module, const PassOptions& options);

}  // namespace xjitc
