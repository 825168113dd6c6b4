// Parses a module's computations and their instructions, and resolves the names in them.

#pragma once

#include "ir/hlo/module.h"
#include "ir/hlo/text/scanner.h"

namespace xjitc {

// Parses up to the next `HloModule` or the end of the text, and sets the module's entry.
void ParseComputations(Scanner& in, Module& module);

// Parses instructions that stand in no computation, into an entry. An operand that is not defined,
// but has a shape, becomes a parameter.
void ParseBareInstructions(Scanner& in, Module& module);

}  // namespace xjitc
