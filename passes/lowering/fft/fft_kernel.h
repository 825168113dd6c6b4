// Writes an `FftBody` as a fusion, and reads it back. Its computation is ordinary HLO around one
// `fft`, so that it can be printed and interpreted.

#pragma once

#include <optional>

#include "ir/kernel/fft_body.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// Builds the fusion, and gives its one or two results.
Tensors CallFftKernel(const FftBody& kernel, const Tensors& operands);

// What `CallFftKernel` made `computation` from, if it did.
std::optional<FftBody> MatchFftKernel(const Computation& computation);

}  // namespace xjitc
