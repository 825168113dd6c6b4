// Takes the zeros out of a convolution whose input is dilated, as that of a transposed convolution
// or of a strided one's gradient is.
//
// With dilation d, the outputs fall into d phases, and each phase meets real input under only every
// d-th tap. So each is a plain convolution with those taps, and the results are interleaved.
// Phases that read the same inputs are one convolution, with the features of them all.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// A rule for `Rewrite`. It splits one dimension at a time.
std::optional<Tensor> SplitPhases(Tensor convolution);

}  // namespace xjitc
