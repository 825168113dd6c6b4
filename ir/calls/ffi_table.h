// What a handler for XLA's FFI needs besides its arrays, in the form that `runtime_stub/ffi/call.h`
// reads.

#pragma once

#include "ir/hlo/instruction.h"

namespace xjitc {

// `operands` is a tuple of their shapes.
Dims FfiTable(const Instruction& call, const Shape& operands);

}  // namespace xjitc
