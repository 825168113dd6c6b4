// Rough costs of the core ops, for passes that choose between storing a value and computing it.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// Whether an element of the result takes about one machine instruction.
bool IsCheap(Opcode opcode);

// About how many operations on elements `instruction` takes. As a double, it cannot overflow.
double CountSteps(const Module& module, const Computation& computation,
                  const Instruction& instruction);

}  // namespace xjitc
