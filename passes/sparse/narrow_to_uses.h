// Computes only the part of a value that is read. A program that takes `logits[:, -1]` then runs
// its last layer on one token, and `diag(a @ b)` takes a product for each row.
//
// Slices, dynamic slices and gathers each ask for a part of their operand. That demand travels back
// through every op that keeps the dimensions apart, for as long as all users agree on it. Where it
// spares a dot or a reduction enough work, the ops on the way are built anew on the smaller arrays.
//
// Expects a simplified module.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status NarrowToUses(Module& module, const PassOptions& options);

}  // namespace xjitc
