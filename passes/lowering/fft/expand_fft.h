// Replaces each `fft` with transforms along one dimension, and those with simpler ones.
//
// The simplest are the kernels of `fft_kernel.h`.
//
// Expects static shapes that have elements. `expand-complex` must follow.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ExpandFft(Module& module, const PassOptions& options);

}  // namespace xjitc
