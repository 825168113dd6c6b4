// Makes the group's signature from those of its modules, and tells each instance where its own
// arrays lie in it.
//
// The arrays of a module with several instances are stacked on a new leading axis, unless the
// module says that they are global (see `tiles.h`).

#pragma once

#include "ir/hlo/signature.h"
#include "passes/placement/place_group.h"

namespace xjitc {

// Fills in the plan's arguments, results and aliases, and its modules' bindings.
// The names come from `signature`, which is that of the group before it was placed.
absl::Status BindSignature(const ModuleGroup& group, const GroupSignature& signature, Plan& plan);

}  // namespace xjitc
