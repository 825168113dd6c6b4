// Writes `NAME.json`, which tells tools what a program takes, where it runs and what it links.

#pragma once

#include <string>
#include <vector>

#include "codegen/artifact/compiled_program.h"

namespace xjitc {

// `digest` is that of the objects.
std::string MakeManifest(const CompiledProgram& program, const std::string& digest);

// The arrays of the weight file, from a manifest that may be any text.
absl::StatusOr<std::vector<StoredWeight>> ReadWeights(const std::string& manifest);

// The kernels that a manifest lists for each module of the program `name`, as compiled for `cpu`.
std::vector<std::vector<StepSummary>> ReadKernels(const std::string& manifest,
                                                  const std::string& name, const std::string& cpu);

}  // namespace xjitc
