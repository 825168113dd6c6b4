// Decides when two instructions or computations compute the same thing, whatever their names.

#pragma once

#include <cstddef>

#include "ir/hlo/module.h"

namespace xjitc {

// Compares opcodes, shapes, operand ids, attributes, `backend_config`s and assigned places. Callees
// are compared by their contents.
bool Equivalent(const Module& module, const Instruction& a, const Instruction& b);
bool Equivalent(const Module& module, const Computation& a, const Computation& b);
bool Equivalent(const Module& of_a, const Computation& a, const Module& of_b, const Computation& b);

// Equal for equivalent arguments.
size_t EquivalenceHash(const Instruction& instruction);
size_t EquivalenceHash(const Computation& computation);

}  // namespace xjitc
