// Joins an artifact's objects and the runtime into one library.

#pragma once

#include <string>

#include "codegen/artifact/artifact.h"
#include "frontend/output_files.h"

namespace xjitc {

absl::Status AddStaticLibrary(const Artifact& artifact, const std::string& path,
                              OutputFiles& files);

// Runs lld: the program that `XJITC_LINKER` names, else that of the LLVM which xjitc was built
// with.
absl::Status AddSharedLibrary(const Artifact& artifact, const std::string& path,
                              OutputFiles& files);

}  // namespace xjitc
