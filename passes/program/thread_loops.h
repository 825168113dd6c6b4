// Finds the loops whose trips run side by side, each in a thread of a GPU or a task of a CPU: see
// `passes/layout/unbatch_loops.h`.

#pragma once

#include <optional>

#include "ir/program/program.h"
#include "passes/program/kernel_table.h"

namespace xjitc {

// Nothing, if the step is no such loop or its buffers do not lie as threads need them.
std::optional<OneLaunch> PlanThreads(const BufferPlan& plan, KernelTable& kernels, const Step& loop,
                                     const Target& target);

// The same for a `kStrands`, whose tasks pick their strands by the `counter`.
OneLaunch PlanStrands(const BufferPlan& plan, const Step& bundle, BufferId counter);

}  // namespace xjitc
