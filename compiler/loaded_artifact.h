// Links an artifact's objects with the runtime in this process's memory, so that `xjitc run` runs
// the very bytes that `xjitc compile` writes.

#pragma once

#include <memory>
#include <string>

#include "codegen/artifact/artifact.h"
#include "runtime_stub/xjitc.h"

namespace xjitc {

// The program stays mapped as long as the pointer lives. Custom calls are looked up in the
// libraries that the process has loaded. The C API's own functions are not part of it: call through
// `functions` (see `runtime_stub/dispatch.h`).
absl::StatusOr<std::shared_ptr<const xjitc_program>> LoadArtifact(const Artifact& artifact,
                                                                  size_t entry = 0);

// Makes the symbols of a shared library visible to `LoadArtifact`, for good. Gives its handle.
absl::StatusOr<void*> LoadLibrary(const std::string& path);

}  // namespace xjitc
