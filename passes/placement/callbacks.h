// Host compute: the ops that the caller's registered functions serve.
//
// JAX's callbacks, infeed, outfeed, and host transfers with no peer in the group all become the
// custom call `xjitc.callback`, with the function's name and origin in frontend attributes.

#pragma once

#include <string>
#include <vector>

#include "ir/module.h"
#include "passes/placement/plan.h"

namespace xjitc {

// Whether `MakeCallbacks` may make a callback of it.
bool IsHostCompute(const Instruction& instruction);

// Expects paired transfers. Host transfers that do have a peer become ordinary ones.
void MakeCallbacks(ModuleGroup& group);

bool IsCallback(const Instruction& instruction);
std::string CallbackName(const Instruction& callback);
std::string CallbackOrigin(const Instruction& callback);

// One for each name, with the shapes of its first use.
std::vector<PlannedCallback> ListCallbacks(const ModuleGroup& group);

}  // namespace xjitc
