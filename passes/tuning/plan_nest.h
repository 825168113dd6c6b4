// Decides how a CPU runs a nest: as a tiled contraction, or as loops over each of its pieces.

#pragma once

#include <optional>
#include <vector>

#include "passes/tuning/contraction_schedule.h"
#include "passes/tuning/kernel_config.h"
#include "passes/tuning/loop_schedule.h"
#include "passes/tuning/winograd.h"

namespace xjitc {

struct NestPlan {
  std::vector<Nest> pieces;         // A contraction has one.
  std::vector<LoopSchedule> loops;  // For each piece, unless it is a contraction.
  std::optional<Contraction> contraction;
  ContractionSchedule tiling;
  std::optional<WinogradSchedule> winograd;  // Takes the place of `tiling`.
  double cycles = 0;

  // The choices that give this plan.
  KernelConfig Config() const;
};

// Follows `config` as far as it applies.
NestPlan PlanNest(const Nest& nest, const CpuTarget& target, bool may_fork,
                  const KernelConfig& config = {});

}  // namespace xjitc
