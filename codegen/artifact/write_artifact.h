// Turns an artifact into the files of `xjitc compile`.

#pragma once

#include <string>
#include <vector>

#include "codegen/artifact/artifact.h"
#include "frontend/output_files.h"

namespace xjitc {

// The values of `--emit`.
std::vector<std::string> EmitKinds();

// Adds the files to `files`, in `folder`, which must exist. Gives the path of the one that holds
// the program's handle.
absl::StatusOr<std::string> WriteArtifact(const Artifact& artifact, const std::string& kind,
                                          const std::string& folder, OutputFiles& files);

// Removes the objects that an earlier program of this name, with more modules, left in `folder`.
void RemoveStaleObjects(const Artifact& artifact, const std::string& folder);

}  // namespace xjitc
