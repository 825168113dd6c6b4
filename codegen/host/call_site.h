// The place in a module's entry function where one kernel or call runs.

#pragma once

#include "codegen/emit/emitter.h"

namespace xjitc {

struct CallSite {
  Emitter& emitter;
  Pointer context;  // The runtime's `xjitc_context` of this instance.
  // The buffers of the operands' arrays and of the result's, depth first and without tokens. In a
  // GPU module they are device addresses.
  Pointers operands;
  Pointers results;
  // Leaves the entry function with the s32 `status`, unless that is 0.
  absl::FunctionRef<void(Value status)> check;
  // Memory of the same kind as the buffers, which lasts until the step ends.
  absl::FunctionRef<Pointer(int64_t size_bytes)> scratch;
};

}  // namespace xjitc
