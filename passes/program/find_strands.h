// Finds the work that a CPU does better side by side than one kernel at a time.
//
// Threads gain little on a kernel of a few microseconds, and nothing on a scatter or on a loop of
// tiny steps. If several runs of such work need nothing of each other, each becomes one task, which
// also keeps its arrays on one core. Large kernels are left to fork.

#pragma once

#include "passes/memory/strands.h"
#include "passes/program/kernel_table.h"

namespace xjitc {

// Reorders the scheduled `module` so that each bundle stands together. The answer does not depend
// on the number of threads.
Bundles FindStrands(Module& module, KernelTable& kernels, const CpuTarget& target);

}  // namespace xjitc
