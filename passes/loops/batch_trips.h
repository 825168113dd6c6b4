// Does for all trips at once the work of a counted loop that needs nothing from the trip before.
//
// A `scan` often starts each step with work on that step's input alone: an RNN multiplies it by
// weights, a sampler turns a key into random numbers, a solver looks up a table. One step of that
// fills few vector lanes, or reads a whole matrix for a few rows. With a leading dimension for the
// trip it becomes a large op before the loop, and each trip reads its own row of the result.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status BatchTrips(Module& module, const PassOptions& options);

}  // namespace xjitc
