// What a nest's own ops tell about the sign of a float, so that math can drop special cases.

#pragma once

#include "ir/kernel/nest.h"

namespace xjitc {

// Whether no input can make it greater than zero. It may still be NaN.
bool IsNeverPositive(const Nest& nest, NodeId id);

}  // namespace xjitc
