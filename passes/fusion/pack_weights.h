// Lays out the fixed operands of products the way that their kernels read them: see
// `choose_layout.h`. Constants and the weights of a file are packed ahead of time, and an array
// that a loop leaves alone is packed once before that loop.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status PackWeights(Module& module, const PassOptions& options);

}  // namespace xjitc
