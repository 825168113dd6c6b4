// How generated code calls out: to a custom call, to a callback, or for what only the runtime
// knows.
//
// It describes the arrays in an `xjitc_call`, with device addresses in a GPU module, and these
// fill in the rest. Each gives a status of `xjitc.h`.

#pragma once

#include "runtime_stub/abi.h"

extern "C" {

// For `xjitc_create`: notes which custom calls may be handlers for XLA's FFI. See `ffi/detect.h`.
int32_t xjitc_v2_check_custom_calls(xjitc_group* group);
// Calls an `xjitc_function` or a handler, and in a GPU module always a handler, on device memory.
// `call->user_data` is the table that `ffi/call.h` describes.
int32_t xjitc_v2_custom_call(xjitc_context* context, xjitc_call* call, xjitc_function* function);

// Passes `call->user_data` on.
int32_t xjitc_v2_call(xjitc_context* context, xjitc_call* call, xjitc_function* function);
// Calls the callback that was registered as `call->name`, or fails if none was.
int32_t xjitc_v2_callback(xjitc_context* context, xjitc_call* call);
// Writes replica * partitions + partition to the one output, a u32.
int32_t xjitc_v2_instance_id(xjitc_context* context, xjitc_call* call);
// Writes this run's `RngState` to the one output, a u64[2].
int32_t xjitc_v2_rng_state(xjitc_context* context, xjitc_call* call);

}  // extern "C"

namespace xjitc_v2 {

// Completes `call`, and turns a failure of `invoke()` into the run's.
template <typename Invoke>
int32_t CallAndReport(xjitc_context& context, xjitc_call& call, Invoke invoke) {
  char error[256];
  error[0] = '\0';
  call.size = sizeof(call);
  call.replica = context.replica;
  call.partition = context.partition;
  call.error = error;
  call.error_capacity = sizeof(error);
  int status = invoke();
  if (status == 0) return XJITC_OK;
  return xjitc_v2_fail(context.group, XJITC_CALLBACK_FAILED, "%s failed with status %d%s%.*s",
                       call.name, status, error[0] ? ": " : "", static_cast<int>(sizeof(error)),
                       error);
}

}  // namespace xjitc_v2
