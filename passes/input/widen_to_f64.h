// Makes a program compute in f64, so that the interpreter can say what it would give with next to
// no rounding. Compiled code never goes through this.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// f64 for f16, bf16 and f32, and c128 for c64. Narrower floats are there to quantize, and stay.
ElementType WideType(ElementType type);

// Every value takes its wide type, arguments and results too. An op that depends on the bits of a
// type, or that reaches the caller, still sees the types that it had.
void WidenToF64(Module& module);

}  // namespace xjitc
