// The two ops that overwrite a part of one array, seen alike.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

inline bool IsUpdate(const Instruction& op) {
  return op.opcode == kDynamicUpdateSlice || (op.opcode == kScatter && op.shape.is_array());
}

// The operand that holds the new elements.
inline InstId WrittenBy(const Instruction& update) {
  return update.operands[update.opcode == kScatter ? 2 : 1];
}
inline Tensor WrittenBy(Tensor update) {
  return {update.builder(), WrittenBy(update.instruction())};
}

}  // namespace xjitc
