// Finds the products that gain from reading their right side straight from its panels: those of a
// few rows, which wait for memory, and those that can sum integers.

#pragma once

#include <optional>

#include "ir/kernel/cpu/panels.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {

// A right side this large does not stay in the nearer caches from one use to the next.
inline constexpr int64_t kMinStreamedBytes = 32 << 10;

struct PanelPlan {
  PanelProduct product;  // Without its tasks.
  bool needs_many_rows = false;
  double cycles = 0;
};

// `nest` is normalized.
std::optional<PanelPlan> PlanPanels(const Nest& nest, const CpuTarget& target);

PanelProduct SharePanels(PanelPlan plan, const CpuSite& site);

}  // namespace xjitc
