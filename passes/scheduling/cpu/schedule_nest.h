// Completes the plan of a nest into a schedule.

#pragma once

#include "ir/kernel/choices.h"
#include "ir/kernel/cpu/schedule.h"
#include "passes/scheduling/cpu/plan_nest.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

// Follows the choices that `fusion` holds, or else refuses them with the reason.
absl::StatusOr<NestPlan> PlanAsChosen(const Nest& nest, const Instruction& fusion,
                                      const CpuSite& site);

NestSchedule CompletePlan(NestPlan plan, const CpuSite& site);

// Those that lead to `schedule` again.
KernelChoices ChoicesOf(const NestSchedule& schedule);

}  // namespace xjitc
