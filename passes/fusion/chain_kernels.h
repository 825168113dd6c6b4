// Joins kernels that can run a tile at a time, so that what passes between them never leaves the
// cache. Softmax is a maximum, a sum and a quotient over the same rows; as a chain it reads and
// writes memory once. With the two products around it, the scores of attention never exist whole.
//
// A chain is a fusion that holds kernels, and between them only reshapes and tuple elements. Its
// `tiles` says in how many parts it runs: `Tile` cuts each of its kernels, and tile t of one reads
// no more of another's result than the t-th equal run. On a GPU a block runs each tile.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ChainKernels(Module& module, const PassOptions& options);

}  // namespace xjitc
