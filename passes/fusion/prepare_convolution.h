// Puts a convolution's operands in the form that a CPU's kernel reads best.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// convolution(x, k) => convolution(x, copy(k in its usual order)), if many pixels use a filter
// whose features lie apart, as those of the gradient of an input do.
std::optional<Tensor> CopyFilter(Tensor op);

// convolution(x, k, padding) => convolution(pad(x), k). One cheap copy lets the CPU's innermost
// loop read its rows with no test.
std::optional<Tensor> PadInput(Tensor op);

// Marks a convolution that sums over a small window alone, but is quicker with a loop over that
// than with it written out: a depthwise one, or that of one channel into several features.
std::optional<Tensor> LoopOverWindow(Tensor op);

}  // namespace xjitc
