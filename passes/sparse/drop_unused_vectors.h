// Asks `eigh` and `svd` for only the vectors that are read. JAX's `eigvalsh` computes eigenvectors
// and throws them away, and its `svd` by default gives a left factor as wide as it is tall.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status DropUnusedVectors(Module& module, const PassOptions& options);

}  // namespace xjitc
