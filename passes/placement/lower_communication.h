// Turns every op that talks to another instance into a call of the runtime.
//
// Sends, recvs, collectives (synchronous or not), `replica-id` and `partition-id` become the custom
// calls of `runtime_call.h`, with ordinary ops around them for whatever reshaping or arithmetic
// they need. So any reducer is compiled like any other code, for a CPU or a GPU. The calls happen
// in the order that a computation lists them.
//
// Expects a placed module whose calls are inlined. What it builds may hold tuples and tokens.

#pragma once

#include "passes/pass.h"

namespace xjitc {

// The frontend attribute that lists which of a C function's arrays, operands first, are complex:
// "0,2". Lowering gives those a last dimension of 2, which the function must not see.
inline constexpr char kComplexArraysAttribute[] = "xjitc.complex_arrays";

absl::Status LowerCommunication(Module& module, const PassOptions& options);

}  // namespace xjitc
