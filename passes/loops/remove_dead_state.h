// Removes the elements of loop state, and the operands and results of branches, that nothing needs.
//
// An element that feeds only itself is dead too, also by way of inner loops, so liveness is traced
// through the whole module at once, backwards from its results and effects.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status RemoveDeadState(Module& module, const PassOptions& options);

}  // namespace xjitc
