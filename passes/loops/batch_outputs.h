// Does after a counted loop, for all trips at once, the work that only its outputs need.
//
// A `scan` often ends each step with work that the next does not wait for: an RNN multiplies its
// state by the weights of a readout, a rollout computes a reward. The loop then stacks what that
// work starts from. This is the mirror image of `batch-trips`.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status BatchOutputs(Module& module, const PassOptions& options);

}  // namespace xjitc
