// Writes each op that is not in the core, and each unusual form of one that is, with core ops.
// Linear algebra, FFTs, complex numbers and communication have passes of their own.
//
// Expects static shapes, flat tuples, and that no result is without elements.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status Decompose(Module& module, const PassOptions& options);

}  // namespace xjitc
