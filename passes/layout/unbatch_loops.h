// Turns work on a batch, as `vmap` leaves it, into a loop over parts of the batch whose trips can
// run side by side.
//
// On a GPU a part is one member of a loop over small values. Each gets a thread, and the whole loop
// one launch. On a CPU it is enough members to fill vectors, of a loop or of a whole program of
// small ops. Each is a task, which keeps its arrays in one core's cache and waits for no other. The
// parts never depend on the number of threads.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

// On a loop of which no trip reads what another writes, apart from the counter. It holds their
// number.
inline constexpr char kIndependentTripsAttribute[] = "xjitc.independent_trips";

bool HasIndependentTrips(const Instruction& loop);

absl::Status UnbatchLoops(Module& module, const PassOptions& options);

}  // namespace xjitc
