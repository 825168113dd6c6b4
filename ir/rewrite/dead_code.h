// Finds what has an effect, and removes what has none and is not used.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// Whether it communicates or calls out with a side effect, itself or in what it calls.
bool HasEffect(const Module& module, const Instruction& instruction);
bool HasEffect(const Module& module, const Computation& computation);

// Keeps the root, the parameters, what has an effect, and all that they use. Whatever had to follow
// a removed instruction follows its control predecessors instead.
void RemoveDeadInstructions(const Module& module, Computation& computation);

// Keeps the computations that the entry reaches, and renumbers them, callees first.
void RemoveDeadComputations(Module& module);

}  // namespace xjitc
