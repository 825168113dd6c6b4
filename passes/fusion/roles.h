// What fusion may do with each instruction.

#pragma once

#include <cstdint>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

enum class Role : uint8_t {
  kOutside,   // Never enters a kernel: parameters, arrays of constants, tuples, loops, calls.
  kAlone,     // A kernel by itself, on operands in memory: sort, top-k and scans.
  kAnchor,    // Gives a nest its loops: a long reduction, or an update in place.
  kFree,      // Costs nothing to repeat: views, iota, scalar constants, widening.
  kComputed,  // Any other op that a nest can compute one element at a time.
};

// By `InstId::index`.
std::vector<Role> AssignRoles(const Computation& computation);

// By `InstId::index`, whether it dequantizes: cheap arithmetic on elements of at most a byte that
// lie in memory, with scales and offsets that are broadcast. A product reads less by doing that
// itself.
std::vector<bool> FindExpansions(const Computation& computation);

// Whether its value is bytes that already lie in its operand's buffer.
bool IsAlias(const Instruction& instruction);
// Follows such ops to the one that holds the bytes.
InstId Owner(const Computation& computation, const std::vector<Role>& roles, InstId id);

// How many of the instruction's first operands it updates in place.
int64_t TargetCount(const Computation& computation, const Instruction& instruction);

}  // namespace xjitc
