// Removes the ops that read or make arrays without elements, so that no kernel has to think of
// them. Such an array remains only as a parameter, or as a constant that is a result or goes to a
// custom call.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status RemoveEmptyArrays(Module& module, const PassOptions& options);

}  // namespace xjitc
