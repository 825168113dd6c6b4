// Where an instruction's result must lie in the buffer of one of its operands.

#pragma once

#include <vector>

#include "ir/hlo/aliases.h"
#include "ir/hlo/module.h"

namespace xjitc {

// The results of which `instruction` writes only a part, and whose rest is that of the operand.
std::vector<Overwrite> UpdatedInPlace(const Module& module, const Computation& computation,
                                      const Instruction& instruction);

}  // namespace xjitc
