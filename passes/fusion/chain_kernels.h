// Joins kernels that can run a tile at a time, so that what passes between them never leaves the
// cache. Softmax is a maximum, a sum and a quotient over the same rows; as a chain it reads and
// writes memory once. With the two products around it, the scores of attention never exist whole.
//
// On a CPU a sum over the rows may join too. A small network's way forward and back, with the
// gradients of its weights, is then one pass over its data.
//
// A chain is a fusion that holds kernels, and between them only reshapes and tuple elements. Its
// `tiles` or `height` says how it is cut: tile t of one kernel reads no more of another's result
// than the rows of tile t. On a GPU a block runs each tile.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ChainKernels(Module& module, const PassOptions& options);

}  // namespace xjitc
