// Hands an op to the transport between processes.

#pragma once

#include "runtime_stub/calls.h"

namespace xjitc_v2::comm {

// Gives the status of `function(call)`, which sees the call's arrays in host memory.
template <typename Function>
int32_t CallWithHostArrays(xjitc_context& context, xjitc_call call, Function function) {
  call.user_data = &function;
  return xjitc_v2_call(&context, &call, [](const xjitc_call* staged) -> int {
    return (*static_cast<Function*>(staged->user_data))(*staged);
  });
}

}  // namespace xjitc_v2::comm
