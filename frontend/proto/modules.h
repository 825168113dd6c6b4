// Converts a whole module: its header, its computations, and the ids by which they refer to each
// other.

#pragma once

#include <string>
#include <vector>

#include "frontend/proto/hlo.pb.h"
#include "ir/hlo/module.h"

namespace xjitc {

// `file` is for diagnostics. Each constant leaves `proto` once it is read, so that the weights are
// never held twice. The result is not verified yet.
absl::StatusOr<Module> ReadModule(proto::HloModule& proto, const std::string& file);

// Writes what the entry reaches, under the names that the printer gives it.
void WriteModule(const Module& module, proto::HloModule& proto);

// `devices[replica][computation]`
void WriteDeviceAssignment(const std::vector<Dims>& devices, proto::DeviceAssignment& proto);

}  // namespace xjitc
