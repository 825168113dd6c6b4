// Replaces each `fft` with transforms along one dimension, and those with simpler ones.
//
// On a CPU the simple ones are the kernels of `fft_kernel.h`. On a GPU they are butterflies: real
// arithmetic on slices, which fusion turns into one loop for each stage.
//
// Expects static shapes that have elements. `expand-complex` must follow.

#pragma once

#include "passes/pass.h"

namespace xjitc {

absl::Status ExpandFft(Module& module, const PassOptions& options);

}  // namespace xjitc
