// Where an instruction's result must, or may, lie in the buffer of one of its operands.

#pragma once

#include <set>
#include <vector>

#include "ir/aliases.h"
#include "ir/module.h"

namespace xjitc {

// The results of which `instruction` writes only a part, and whose rest is that of the operand.
std::vector<Overwrite> UpdatedInPlace(const Module& module, const Computation& computation,
                                      const Instruction& instruction);

// The pairs that may share a buffer, since the kernel reads no element that it has overwritten.
std::set<Overwrite> SafeOverwrites(const Module& module, const Computation& kernel);

}  // namespace xjitc
