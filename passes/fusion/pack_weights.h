// Lays out the fixed operand of a product the way that a CPU's kernel reads it: in panels of a few
// vectors, each contiguous. A constant is packed now, and an array that a loop leaves alone is
// packed once before that loop.
//
// The product itself does not change. It reads a view that undoes the packing, and fusion dissolves
// that view into its addresses.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status PackWeights(Module& module, const PassOptions& options);

}  // namespace xjitc
