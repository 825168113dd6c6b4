// Writes XLA's binary protos. `proto/` holds their schema and the parts of the conversion.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// An `HloModuleProto` for a group of one module, else an `HloModuleGroupProto`. It is an error if
// that would pass the 2 GiB that a proto can hold.
absl::StatusOr<std::string> ToProto(const ModuleGroup& group);

// A `DeviceAssignmentProto` of the table `devices[replica][computation]`.
std::string DeviceAssignmentToProto(const std::vector<Dims>& devices);

}  // namespace xjitc
