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
//
// The code that another build of this name left there is retired, whatever its kind. So at no time
// does the folder hold code that links and a header or manifest that is not its own.
absl::StatusOr<std::string> WriteArtifact(const Artifact& artifact, const std::string& kind,
                                          const std::string& folder, OutputFiles& files);

}  // namespace xjitc
