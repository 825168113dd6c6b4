// Rough costs, in units of one simple vector instruction.

#pragma once

#include "passes/nest/nest.h"

namespace xjitc {

// An array this small lives in registers, where an access at a computed address would not.
inline constexpr int64_t kMaxRegisterArray = 16;

// Up to this stride, a wide load and a shuffle beat a gather.
inline constexpr int64_t kMaxInterleave = 4;
// So they do at these, which take a transposition.
constexpr bool IsTransposedStride(int64_t stride) { return stride == 8 || stride == 16; }

// Of one element-wise op whose operands have `type`.
int OpCost(Opcode opcode, ElementType type);
int NodeCost(const Nest& nest, const Node& node);
// Of all its nodes and stores at all its points, one element at a time.
double TotalCost(const Nest& nest);

}  // namespace xjitc
