// How generated code calls out: to a custom call, to a callback, or for what only the runtime
// knows.
//
// It describes the arrays in an `xjitc_call`, with device addresses in a GPU module, and these
// fill in the rest. Each gives a status of `xjitc.h`.

#pragma once

#include "runtime_stub/abi.h"

extern "C" {

// For `xjitc_create`: notes which custom calls may be handlers for XLA's FFI. See `xla_ffi.h`.
int32_t xjitc_v2_check_custom_calls(xjitc_group* group);

// Passes `call->user_data` on.
int32_t xjitc_v2_call(xjitc_context* context, xjitc_call* call, xjitc_function* function);
// Calls the callback that was registered as `call->name`, or fails if none was.
int32_t xjitc_v2_callback(xjitc_context* context, xjitc_call* call);
// Writes replica * partitions + partition to the one output, a u32.
int32_t xjitc_v2_instance_id(xjitc_context* context, xjitc_call* call);
// Writes this run's `RngState` to the one output, a u64[2].
int32_t xjitc_v2_rng_state(xjitc_context* context, xjitc_call* call);

}  // extern "C"
