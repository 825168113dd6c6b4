// The threads that help one context with `xjitc_v2_parallel_for`.

#pragma once

#include "runtime_stub/instance.h"

namespace xjitc_v2 {

// `threads` counts the context's own.
bool StartThreadPool(Instance& instance, xjitc_context& context, int32_t threads);
// Also after a start that failed, or none.
void StopThreadPool(xjitc_context& context);

}  // namespace xjitc_v2
