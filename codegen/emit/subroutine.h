// Functions that the kernels of a unit share. Each is defined on its first use, so its name must
// say all that its body depends on.

#pragma once

#include <string>

#include "codegen/emit/emitter.h"

namespace xjitc {

// For code that rarely runs and writes no memory. The result is like the argument. On a GPU, where
// a call would cost every thread a stack, it is inlined.
Value CallRareFunction(const std::string& name, Value argument,
                       absl::FunctionRef<Value(Value argument)> body);

// For CPU code that works on one array. It may call itself.
void CallSubroutine(const std::string& name, Pointer array, const Values& arguments,
                    absl::FunctionRef<void(Pointer array, const Values& arguments)> body);

}  // namespace xjitc
