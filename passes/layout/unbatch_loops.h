// Turns a loop over a large batch of small values, as `vmap` leaves it, into a loop over the batch
// whose trips each run the original loop for one member. A GPU then gives each trip a thread, and
// the whole loop one launch.
//
// `vmap` runs a `while` until all members are done, and keeps the state of those that are. One
// member alone therefore ends with the same state. The cheap work that leads to the loop goes
// along.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

// On a loop of which no trip reads what another writes, apart from the counter. It holds their
// number.
inline constexpr char kIndependentTripsAttribute[] = "xjitc.independent_trips";

absl::Status UnbatchLoops(Module& module, const PassOptions& options);

}  // namespace xjitc
