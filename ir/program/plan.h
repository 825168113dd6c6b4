// What placement decided for a group: plain data, from which the manifest and the runtime's program
// descriptor are made.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/analysis/ranged_sizes.h"
#include "ir/hlo/named_array.h"
#include "ir/target/target.h"

namespace xjitc {

// An argument or a result of the group, as the caller sees it: stacked, or global.
using PlannedArray = NamedArray;

// Where a flat argument or result of a module lies within an array of the group.
struct Binding {
  // Of a result that another instance gives too. This one writes its copy to scratch memory.
  static constexpr int64_t kDiscarded = -1;

  int64_t array = 0;       // A position in `Plan::AllArguments` or `Plan::results`.
  int64_t size_bytes = 0;  // What each instance reads or writes.
  Dims offsets;            // In bytes, for each instance.
  // An argument of a GPU module may lie in several equal runs of bytes, which start `pitch` apart.
  int64_t runs = 1;
  int64_t pitch = 0;
};

// A result for which the caller may pass the pointer of an argument.
struct PlannedAlias {
  int64_t argument = 0;
  int64_t result = 0;
  // Instances read parts that others write, so a run that is given one pointer for both must first
  // set a copy of the argument aside.
  bool needs_copy = false;
};

// A module's instances are numbered replica * partitions + partition.
struct PlannedModule {
  std::string name;
  bool host = false;
  int64_t replicas = 1;
  int64_t partitions = 1;
  Dims devices;  // The virtual device of each instance. Empty for a host module.
  std::vector<Binding> arguments;
  std::vector<Binding> results;
  int64_t rng_stream = 0;  // How many earlier modules draw random numbers.

  int64_t instance_count() const { return replicas * partitions; }
};

// Joins each instance of one module to the same instance of another.
struct PlannedChannel {
  int64_t id = 0;
  int64_t from = 0;  // Positions in `Plan::modules`.
  int64_t to = 0;
  Shape shape;
};

// A function that the caller registers.
struct PlannedCallback {
  std::string name;
  std::vector<Shape> operands;  // Arrays alone.
  std::vector<Shape> results;   // With none, `xjitc run` can serve it by printing the operands.
  std::string origin;           // The Python code that made it, if that is known.
  // Whether every run reaches it. If not, only a run that does reach it needs it.
  bool is_required = false;
};

struct Plan {
  DeviceKind device_kind = DeviceKind::kCpu;
  Dims visible_devices;  // The platform id of each virtual device. Empty means all.
  std::vector<PlannedArray> arguments;
  std::vector<PlannedArray> results;
  // The arguments that the runtime supplies: a weight for each key, and then each ranged size.
  std::vector<PlannedArray> supplied;
  std::vector<std::string> weight_keys;
  RangedSizes sizes;
  std::vector<PlannedAlias> aliases;
  std::vector<PlannedModule> modules;
  std::vector<PlannedChannel> channels;  // By ascending id.
  std::vector<PlannedCallback> callbacks;
  // Sets of loops or conditionals that run in step, each named "MODULE/INSTRUCTION".
  std::vector<std::vector<std::string>> companions;
  // Why an op left its device, and the like. `xjitc plan` shows these.
  std::vector<std::string> notes;
  // Ready to print. Every command shows these.
  std::vector<std::string> warnings;

  std::vector<PlannedArray> AllArguments() const { return Join(arguments, supplied); }
  // "f32[tokens,576]".
  std::string ShapeText(const PlannedArray& array) const;
  int64_t PlatformId(int64_t virtual_device) const;
  int64_t DeviceModuleCount() const;
  int64_t InstanceCount() const;
  // Platform ids by [replica][computation], with a computation for each partition of each device
  // module. The entry is -1 where a module has fewer replicas than another.
  std::vector<Dims> DeviceAssignment() const;
};

}  // namespace xjitc
