// Stacks only those outputs of a scan that say something new.
//
// The gradient of a `scan` saves what each trip needs on the way back. Much of that may be the same
// on all trips, such as weights that the cell has joined into one matrix. Such an output becomes a
// broadcast after the loop, and the loop that reads it then takes the one copy. A value that is
// saved twice is stacked once.
//
// Expects invariants to be hoisted: a sum that it copied out of a loop could round in two ways.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ShrinkOutputs(Module& module, const PassOptions& options);

}  // namespace xjitc
