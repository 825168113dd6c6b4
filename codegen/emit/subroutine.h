// Keeps code that rarely runs out of the kernels that might need it.

#pragma once

#include <string>

#include "codegen/emit/emitter.h"

namespace xjitc {

// Calls the unit's function `name`, which `body` defines on first use. It writes no memory, and its
// result is like its argument. On a GPU, where a call would cost every thread a stack, it is
// inlined.
Value CallSubroutine(const std::string& name, Value argument,
                     absl::FunctionRef<Value(Value argument)> body);

}  // namespace xjitc
