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

// Marks a depthwise convolution that is quicker with a loop over its window, in which neighbouring
// pixels share each weight, than with the window written out.
std::optional<Tensor> LoopOverWindow(Tensor op);

}  // namespace xjitc
