// Host compute: the ops that the caller's registered functions serve.
//
// JAX's callbacks, infeed, outfeed, and host transfers with no peer in the group all become the
// callbacks of `ir/calls/outside_calls.h`.

#pragma once

#include <string>
#include <vector>

#include "ir/calls/outside_calls.h"
#include "ir/hlo/module.h"
#include "ir/program/plan.h"

namespace xjitc {

// Whether `MakeCallbacks` may make a callback of it.
bool IsHostCompute(const Instruction& instruction);

// Expects paired transfers. Host transfers that do have a peer become ordinary ones.
void MakeCallbacks(ModuleGroup& group);

// One for each name, with the shapes of its first use.
std::vector<PlannedCallback> ListCallbacks(const ModuleGroup& group);

}  // namespace xjitc
