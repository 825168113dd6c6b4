// On a GPU, keeps the scores of attention out of memory: see `gpu::AttentionGrid`.
//
// Scores are the large result of a short product, and all of that size that is computed from it. A
// *sink* is a product that sums over them. Each sink becomes a chain with its own copy of the
// kernels that lead to it, so a gradient computes the scores again rather than reading them. What a
// chain finds for each line, such as a softmax's maximum and sum, it leaves to the later ones.
//
// Nothing changes unless every sink can be scheduled so, and nothing else reads the scores.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status FuseAttention(Module& module, const PassOptions& options);

}  // namespace xjitc
