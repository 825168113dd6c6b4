// x + scatter(zeros, u) => an update of x at the places of u alone.
//
// That is the gradient of reading a few elements on each trip of a loop, and a step of SGD on a
// table of embeddings. Either would otherwise fill and add whole arrays.
//
// The results keep their bits. Updates of one place are still summed before they meet x. And since
// -0 + 0 is +0, x must be known to hold no -0: a loop whose start might is compiled in two
// versions, and a test before it picks one.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status AddInPlace(Module& module, const PassOptions& options);

}  // namespace xjitc
