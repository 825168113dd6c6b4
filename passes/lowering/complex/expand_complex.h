// Replaces each complex value with a pair of real arrays, and each op on one with ops on its parts.
//
// In a tuple the parts lie side by side, so a flat tuple stays flat. Where the bytes matter (the
// entry's boundary and custom calls) the parts are interleaved along a last dimension of 2.
//
// Expects static shapes, flat tuples, and that only core and element-wise ops touch complex values.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ExpandComplex(Module& module, const PassOptions& options);

}  // namespace xjitc
