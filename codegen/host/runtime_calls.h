// Emits the instructions that are a call of a C function: a channel's end, a collective, a
// callback, a routine of the runtime, or a function that the caller supplies.
//
// All are custom calls by now (see `passes/placement/lower_communication.h`). A call has read its
// operands and written its results when it returns.

#pragma once

#include "codegen/host/call_site.h"
#include "codegen/host/emitted_module.h"

namespace xjitc {

// Adds the scratch that the call needs to `emitted`.
void EmitCall(const Call& call, const CallSite& site, EmittedModule& emitted);

}  // namespace xjitc
