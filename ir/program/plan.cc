// What follows from a plan's devices.

#include "ir/program/plan.h"

#include <algorithm>
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace xjitc {

std::string Plan::ShapeText(const PlannedArray& array) const {
  auto formulas = sizes.dims.find(array.name);
  if (formulas == sizes.dims.end()) return array.shape.ToString();
  auto text = [&](std::string* out, int64_t formula) { *out += sizes.Text(formula); };
  return absl::StrFormat("%s[%s]", Spelling(array.shape.type),
                         absl::StrJoin(formulas->second, ",", text));
}

int64_t Plan::PlatformId(int64_t virtual_device) const {
  return visible_devices.empty() ? virtual_device : visible_devices[virtual_device];
}

int64_t Plan::DeviceModuleCount() const {
  return std::ranges::count(modules, false, &PlannedModule::host);
}

int64_t Plan::InstanceCount() const {
  int64_t count = 0;
  for (const PlannedModule& module : modules) count += module.instance_count();
  return count;
}

std::vector<Dims> Plan::DeviceAssignment() const {
  int64_t replicas = 0;
  for (const PlannedModule& module : modules) {
    if (!module.host) replicas = std::max(replicas, module.replicas);
  }
  std::vector<Dims> table(replicas);
  for (const PlannedModule& module : modules) {
    if (module.host) continue;
    for (int64_t instance = 0; instance < replicas * module.partitions; ++instance) {
      bool exists = instance < module.instance_count();
      table[instance / module.partitions].push_back(exists ? PlatformId(module.devices[instance])
                                                           : -1);
    }
  }
  return table;
}

}  // namespace xjitc
