// Makes the all-reduces of different modules that share a `channel_id` reduce across those modules.
//
// The others send their operands to the first, which combines them in the modules' order and sends
// the result back; each module then reduces over its own replica groups. So from here on such an
// all-reduce is checked, scheduled and run as any channel is.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// Whether it may reduce across modules. JAX numbers every collective 1, so one in a module with
// partitions or a mesh, or with `use_global_device_ids`, never does.
bool MayCrossModules(const Module& module, const Instruction& instruction);

// Expects calls to be inlined in the modules that have such an op. Afterwards none has.
absl::Status JoinAllReduces(ModuleGroup& group);

}  // namespace xjitc
