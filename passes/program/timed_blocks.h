// Marks the blocks of a CPU module whose forks the runtime should judge by their time: see
// `runtime_stub/fork_policy.h`. One pass through a block is much like the next, so the blocks are
// those that a program repeats: the whole module, a loop's body, an arm of a branch.

#pragma once

#include "ir/program/program.h"

namespace xjitc {

// Puts each block that has a fork among its own steps into a `kTimed`.
void MarkTimedBlocks(PlacedModule& placed);

}  // namespace xjitc
