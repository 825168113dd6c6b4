// Rough costs, in units of one simple vector instruction.

#pragma once

#include "passes/nest/nest.h"

namespace xjitc {

// Of one element-wise op whose operands have `type`.
int OpCost(Opcode opcode, ElementType type);
int NodeCost(const Nest& nest, const Node& node);
// Of all its nodes and stores at all its points, one element at a time.
double TotalCost(const Nest& nest);

}  // namespace xjitc
