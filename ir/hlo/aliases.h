// Which results of a custom call start as copies of its operands, for it to update in place.

#pragma once

#include <vector>

#include "ir/hlo/instruction.h"

namespace xjitc {

// Both count the arrays of an instruction, depth first.
struct Overwrite {
  int64_t result = 0;
  int64_t operand = 0;

  auto operator<=>(const Overwrite&) const = default;
};

// The `output_to_operand_aliasing` of `call`, array by array. `operands` is a tuple of their
// shapes.
std::vector<Overwrite> AliasedArrays(const Instruction& call, const Shape& operands);

}  // namespace xjitc
