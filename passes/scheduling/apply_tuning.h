// Gives kernels the choices that were measured to be best, in place of those that the cost model
// would make. A kernel is known by what it computes, so tuning outlives changes to the others.

#pragma once

#include "ir/kernel/kernel.h"
#include "passes/common/pass.h"

namespace xjitc {

// Choices that a kernel cannot follow are passed over, as are kernels that have some already.
absl::Status ApplyTuning(Module& module, const PassOptions& options);

std::string TuningKey(const Body& body);

// Other choices that `kernel`, made from `fusion`, can follow. The likeliest to gain come first.
std::vector<KernelChoices> Alternatives(const Kernel& kernel, const Instruction& fusion,
                                        const Target& target);

}  // namespace xjitc
