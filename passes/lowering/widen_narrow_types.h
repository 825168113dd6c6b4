// Moves arithmetic on narrow types into a wider one, between converts, so that a back end only has
// to store and convert them. Floats compute in f32 and integers in 8 bits; a contraction of
// integers below 32 bits computes in s32.
//
// A result is rounded or wrapped after every op, with two exceptions. A 16-bit float stays in f32
// on its way from one arithmetic op to the next, if that is its only use. And a reduction of floats
// rounds once, at its end.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status WidenNarrowTypes(Module& module, const PassOptions& options);

}  // namespace xjitc
