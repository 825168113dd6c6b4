// select(p, update(x), x) => an update of x that happens only where p holds.
//
// That is how `where`, and the `vmap` of a `cond` or a `while`, keep or change an array. The select
// needs a copy of x and a pass over both, however little the update writes.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

// Leaves the bodies of loops that run while any member of a batch does, since `unbatch-loops` knows
// those by their selects.
absl::Status MaskUpdates(Module& module, const PassOptions& options);
// Takes those bodies too.
absl::Status MaskAllUpdates(Module& module, const PassOptions& options);

}  // namespace xjitc
