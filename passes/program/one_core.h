// Finds the loops that a CPU runs faster on one core.
//
// Where some kernels of a loop are large enough to fork and others are not, half of every array
// between them moves to another core's cache and back on each trip. That costs more than light
// kernels gain, as long as one core's cache can hold it all.

#pragma once

#include "ir/program/program.h"
#include "passes/program/kernel_table.h"

namespace xjitc {

// The answer does not depend on the number of threads.
bool SuitsOneCore(const BufferPlan& plan, KernelTable& kernels, const Step& loop,
                  const CpuTarget& target);

}  // namespace xjitc
