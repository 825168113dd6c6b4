// Turns a module with manual computations (`shard_map`, `pmap`) into the program of one partition.
//
// Every partition does the work outside them, on whole arrays. Entering one takes a slice, and
// leaving one gathers. An argument that only ever enters, and a result that has just left, stay in
// pieces where the runtime can bind them. Callbacks outside run on the first partition alone.

#pragma once

#include <optional>

#include "passes/common/pass.h"

namespace xjitc {

// How many partitions the module's mesh has. Nothing if it has no manual computation.
absl::StatusOr<std::optional<int64_t>> MeshSize(const Module& module);

// Expects the module to have that many partitions and one replica.
absl::Status LowerManualComputations(Module& module, const PassOptions& options);

}  // namespace xjitc
