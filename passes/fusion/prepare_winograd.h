// Turns relatives of the plain 3x3 convolution into that, which a CPU runs by Winograd's method.

#pragma once

#include "ir/hlo/module.h"
#include "ir/target/target.h"

namespace xjitc {

// Expects `PadInput` to have run.
void PrepareWinograd(Module& module, const CpuTarget& target);

}  // namespace xjitc
