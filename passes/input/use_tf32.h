// Gives the large f32 products of default precision the algorithm that rounds their factors to
// TF32, which tensor cores take.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

void UseTf32(Module& module);

}  // namespace xjitc
