// Writes `NAME.json`, which tells tools what a program takes, where it runs and what it links.

#pragma once

#include <string>
#include <vector>

#include "codegen/artifact/compiled_entry.h"
#include "codegen/artifact/external_symbols.h"

namespace xjitc {

// `digest` is that of the objects.
std::string MakeManifest(const CompiledEntry& program, const ExternalSymbols& external,
                         const std::string& digest);

// The kernels that a manifest lists for each module, as compiled for `cpu`.
std::vector<std::vector<StepSummary>> ReadKernels(const std::string& manifest,
                                                  const std::string& cpu);

}  // namespace xjitc
