// Writes `NAME.json`, which tells tools what a program takes, where it runs and what it links.

#pragma once

#include <string>
#include <vector>

#include "codegen/artifact/external_symbols.h"
#include "codegen/artifact/program.h"

namespace xjitc {

// `digest` is that of the objects.
std::string MakeManifest(const CompiledProgram& program, const ExternalSymbols& external,
                         const std::string& digest);

// The kernels that a manifest lists for each module, as compiled for `cpu`.
std::vector<std::vector<KernelSummary>> ReadKernels(const std::string& manifest,
                                                    const std::string& cpu);

}  // namespace xjitc
