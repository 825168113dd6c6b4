// Turns every op that talks to another instance into a call of the runtime.
//
// Sends, recvs, collectives (synchronous or not), `replica-id` and `partition-id` become the custom
// calls of `runtime_call.h`, with ordinary ops around them for whatever reshaping or arithmetic
// they need. So any reducer is compiled like any other code, for a CPU or a GPU. The calls happen
// in the order that a computation lists them.
//
// Expects a placed module whose calls are inlined. What it builds may hold tuples and tokens.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status LowerCommunication(Module& module, const PassOptions& options);

}  // namespace xjitc
