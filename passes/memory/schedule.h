// Orders each computation, to keep few arrays alive and to let updates happen in place.
//
// It follows the order that the program came in, which mostly has a consumer soon after its
// producer, with three changes. What frees more memory than it takes runs as early as it can. What
// frees none waits until something needs it. And an update in place waits for the other readers of
// its target where it can. Effects keep their order.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status Schedule(Module& module, const PassOptions& options);

}  // namespace xjitc
