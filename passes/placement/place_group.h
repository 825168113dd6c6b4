// Placement: decides where each instruction of a group runs, and cuts the group along those lines.
//
// The result is a group of plain HLO modules, joined by channels, in an order of effects that
// cannot deadlock. Each then goes through `passes/pipeline.h` on its own. Printed, they are the
// stage `partitioned`, which compiles again to the same answers. A module that requests no place
// and does not communicate keeps its instructions as they are.

#pragma once

#include "frontend/config.h"
#include "ir/hlo/module.h"
#include "ir/program/plan.h"

namespace xjitc {

struct PlacedGroup {
  ModuleGroup group;  // In the order of `plan.modules`.
  Plan plan;
  std::string entry;  // Its name among the entries of a library, or empty.
};

// Expects a verified group.
absl::StatusOr<PlacedGroup> PlaceGroup(ModuleGroup group, const Config& config);

}  // namespace xjitc
