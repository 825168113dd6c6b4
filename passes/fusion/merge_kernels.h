// Joins roots that can share one loop nest, so that a value goes from one to the next in registers
// and an array that both read is read once:
//
// - maps over equally many elements;
// - a reduction or contraction, and the maps that finish its result;
// - a `reduce`, the maps that feed it, and other reductions over the same dimensions.

#pragma once

#include <vector>

#include "passes/fusion/choose_roots.h"

namespace xjitc {

// All the values in memory, in an order that can run. Each entry is the roots of one kernel,
// ascending, or one instruction that is outside all kernels.
std::vector<std::vector<InstId>> MergeKernels(const Module& module, const Computation& computation,
                                              const Roots& roots);

}  // namespace xjitc
