// Gives each instance of each input module a virtual device.
//
// Pinned modules, and devices that instructions request, come first. The other modules take the
// lowest free devices in order, all replicas of a partition before the next. When devices run out,
// soft placement shares the least loaded.

#pragma once

#include <set>
#include <vector>

#include "frontend/config.h"
#include "ir/program/plan.h"

namespace xjitc {

// How many virtual devices there are. Without a count or a visible list there is no limit.
int64_t VirtualDeviceCount(const Config& config);

// `requested` has, for each module, the devices that its instructions ask for. The module itself
// may take one of those, but others avoid them. A module that has its devices already keeps them,
// unless the config places it.
absl::Status AssignDevices(const Config& config, const std::vector<std::set<int64_t>>& requested,
                           std::vector<PlannedModule>& modules, std::vector<std::string>& notes);

}  // namespace xjitc
