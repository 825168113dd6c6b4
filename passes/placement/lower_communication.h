// Turns every op that talks to another instance or to the caller into a call of the runtime.
//
// Sends, recvs, collectives (synchronous or not), infeed, outfeed, JAX's callbacks, `replica-id`
// and `partition-id` become the custom calls of `runtime_call.h`, with ordinary ops around them for
// whatever reshaping or arithmetic they need. Those calls take and give arrays alone, and happen in
// the order that a computation lists them. Expects calls to be inlined.

#pragma once

#include "passes/pass.h"

namespace xjitc {

absl::Status LowerCommunication(Module& module, const PassOptions& options);

}  // namespace xjitc
