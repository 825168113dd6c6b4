// Finds the masks behind which whole tiles of work can be skipped.

#pragma once

#include "ir/kernel/contraction.h"
#include "ir/kernel/cpu/loops.h"
#include "ir/target/target.h"

namespace xjitc {

std::optional<Gate> GateOfSums(const Nest& nest, const Contraction& contraction);

// That of a map's transposed loads, if they come from beyond the cache. A triangle of a transposed
// matrix, as factorizations give, then reads half of it.
std::optional<Gate> GateOfTiles(const Nest& nest, const LoopSchedule& schedule,
                                const CpuTarget& target);

}  // namespace xjitc
