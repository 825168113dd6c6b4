// Decides how a CPU runs a nest: as a tiled contraction, or as loops over each of its pieces. This
// is the part of a schedule that estimates can compare, and `schedule_nest.h` completes it.

#pragma once

#include <optional>
#include <vector>

#include "ir/kernel/choices.h"
#include "passes/scheduling/cpu/contraction_schedule.h"
#include "passes/scheduling/cpu/loop_schedule.h"
#include "passes/scheduling/cpu/panel_schedule.h"
#include "passes/scheduling/cpu/winograd.h"

namespace xjitc {

struct NestPlan {
  std::vector<Nest> pieces;         // A contraction has one.
  std::vector<LoopSchedule> loops;  // For each piece, unless it is a contraction.
  std::optional<Contraction> contraction;
  ContractionSchedule tiling;
  std::optional<WinogradSchedule> winograd;  // Takes the place of `tiling`.
  std::optional<PanelPlan> panels;           // Likewise, unless it needs that for many rows.
  double cycles = 0;

  // The choices that give this plan.
  KernelChoices Choices() const;
};

// Follows `choices` as far as it applies.
NestPlan PlanNest(const Nest& nest, const CpuTarget& target, bool may_fork,
                  const KernelChoices& choices = {});

}  // namespace xjitc
