// Device assignment, in three rounds: pins, free choices, and then colocations.

#include "passes/placement/assign_devices.h"

#include <algorithm>
#include <limits>
#include <map>

#include "absl/strings/str_join.h"

namespace xjitc {
namespace {

// The instance that comes `n`th when all replicas of a partition come before the next partition.
int64_t NthInstance(const PlannedModule& module, int64_t n) {
  return n % module.replicas * module.partitions + n / module.replicas;
}

class DeviceAssigner {
 public:
  DeviceAssigner(const Config& config, std::vector<PlannedModule>& modules,
                 std::vector<std::string>& notes)
      : config_(config), device_count_(VirtualDeviceCount(config)), notes_(notes) {
    for (PlannedModule& module : modules) modules_[module.name] = &module;
  }

  absl::Status CheckNames() const {
    for (const auto& [name, entry] : config_.modules) {
      for (const std::string& used : {name, entry.colocate_with}) {
        if (modules_.contains(used) || (used.empty() && !name.empty())) continue;
        auto format_name = [](std::string* out, const auto& pair) { *out += pair.first; };
        return ErrorAt(entry.location, "the group has no module `%s`", used)
            .Hint("its modules are %s", absl::StrJoin(modules_, ", ", format_name));
      }
    }
    return absl::OkStatus();
  }

  void AddLoad(const std::set<int64_t>& devices, int change) {
    for (int64_t device : devices) load_[device] += change;
  }

  absl::Status Pin(PlannedModule& module) {
    const ModuleConfig& entry = ConfigOf(module);
    if (entry.devices.empty()) {
      if (module.host || !entry.colocate_with.empty()) module.devices.clear();
      for (int64_t device : module.devices) ++load_[device];
      return absl::OkStatus();
    }
    if (std::ssize(entry.devices) != module.instance_count()) {
      return ErrorAt(entry.location, "module `%s` is pinned to %d devices, but has %d instances",
                     module.name, entry.devices.size(), module.instance_count());
    }
    module.host = false;
    module.devices.resize(module.instance_count());
    for (int64_t n = 0; n < module.instance_count(); ++n) {
      int64_t device = entry.devices[n];
      if (device >= device_count_) {
        return ErrorAt(entry.location,
                       "module `%s` is pinned to device %d, but only %d are visible", module.name,
                       device, device_count_)
            .Hint("pins are virtual devices: positions in the visible list, from 0");
      }
      module.devices[NthInstance(module, n)] = device;
      ++load_[device];
    }
    return absl::OkStatus();
  }

  absl::Status TakeFree(PlannedModule& module) {
    if (module.host || !module.devices.empty() || !ConfigOf(module).colocate_with.empty()) {
      return absl::OkStatus();
    }
    bool shares = false;
    Sweep sweep;
    module.devices.resize(module.instance_count());
    for (int64_t n = 0; n < module.instance_count(); ++n) {
      int64_t device = LeastLoaded(sweep);
      shares |= load_[device]++ > 0;
      module.devices[NthInstance(module, n)] = device;
    }
    if (!shares) return absl::OkStatus();
    if (!config_.allow_soft_placement) {
      return Error("module `%s` finds too few free devices among the %d visible", module.name,
                   device_count_)
          .Hint("make more visible, or set `allow_soft_placement` to share them");
    }
    notes_.push_back(absl::StrFormat("%s shares devices, because only %d %s visible", module.name,
                                     device_count_, device_count_ == 1 ? "is" : "are"));
    return absl::OkStatus();
  }

  absl::Status Colocate(PlannedModule& module) {
    const Location& location = ConfigOf(module).location;
    const PlannedModule* leader = &module;
    for (size_t steps = 0; !ConfigOf(*leader).colocate_with.empty(); ++steps) {
      if (steps == modules_.size()) {
        return ErrorAt(location, "`colocate_with` leads from module `%s` into a circle",
                       module.name);
      }
      leader = modules_.at(ConfigOf(*leader).colocate_with);
    }
    module.host = leader->host;
    if (module.host || leader == &module) return absl::OkStatus();
    if (module.instance_count() > leader->instance_count()) {
      return ErrorAt(location, "module `%s` has %d instances, but `%s` has devices for only %d",
                     module.name, module.instance_count(), leader->name, leader->instance_count());
    }
    module.devices = Pick(leader->devices, Sequence(0, module.instance_count()));
    return absl::OkStatus();
  }

 private:
  const ModuleConfig& ConfigOf(const PlannedModule& module) const {
    static const ModuleConfig none;
    auto found = config_.modules.find(module.name);
    return found == config_.modules.end() ? none : found->second;
  }

  // Goes over the devices in order, taking those with a load of 0, then of 1, and so on.
  struct Sweep {
    int64_t device = 0;
    int load = 0;
  };

  int64_t LeastLoaded(Sweep& sweep) {
    while (load_[sweep.device] > sweep.load) {
      if (++sweep.device == device_count_) sweep = {0, sweep.load + 1};
    }
    return sweep.device;
  }

  const Config& config_;
  int64_t device_count_;
  std::vector<std::string>& notes_;
  std::map<std::string, PlannedModule*> modules_;
  std::map<int64_t, int> load_;  // The instances on each device.
};

}  // namespace

int64_t VirtualDeviceCount(const Config& config) {
  if (!config.visible_devices.empty()) return std::ssize(config.visible_devices);
  return config.device_count.value_or(std::numeric_limits<int32_t>::max());
}

absl::Status AssignDevices(const Config& config, const std::vector<std::set<int64_t>>& requested,
                           std::vector<PlannedModule>& modules, std::vector<std::string>& notes) {
  DeviceAssigner assigner(config, modules, notes);
  RETURN_IF_ERROR(assigner.CheckNames());
  for (PlannedModule& module : modules) RETURN_IF_ERROR(assigner.Pin(module));
  for (const std::set<int64_t>& devices : requested) assigner.AddLoad(devices, 1);
  for (size_t i = 0; i < modules.size(); ++i) {
    assigner.AddLoad(requested[i], -1);
    RETURN_IF_ERROR(assigner.TakeFree(modules[i]));
    assigner.AddLoad(requested[i], 1);
  }
  for (PlannedModule& module : modules) RETURN_IF_ERROR(assigner.Colocate(module));
  return absl::OkStatus();
}

}  // namespace xjitc
