// The steps of placement, in order.

#include "passes/placement/place_group.h"

#include "passes/placement/assign_devices.h"
#include "passes/placement/bind_signature.h"

namespace xjitc {

absl::StatusOr<PlacedGroup> PlaceGroup(ModuleGroup group, const Config& config) {
  Plan plan{.device_kind = config.device_kind, .visible_devices = config.visible_devices};
  for (Module& module : group.modules) {
    plan.modules.push_back({.name = module.name});
  }
  std::vector<std::set<int64_t>> requested(group.modules.size());
  RETURN_IF_ERROR(AssignDevices(config, requested, plan.modules, plan.notes));
  RETURN_IF_ERROR(BindSignature(group, plan));
  return PlacedGroup{std::move(group), std::move(plan)};
}

}  // namespace xjitc
