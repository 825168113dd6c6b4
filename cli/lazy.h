// Decides for `run --lazy` whether a program is too small to repay compiling.

#pragma once

#include "passes/placement/place_group.h"

namespace xjitc {

bool IsQuickerToInterpret(const PlacedGroup& placed);

}  // namespace xjitc
