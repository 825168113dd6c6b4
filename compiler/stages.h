// The stages that `Compile` chains, for callers that stop after one, or look at what lies between.

#pragma once

#include "compiler/read_entries.h"
#include "ir/program/program.h"

namespace xjitc {

// The default name of a program.
std::string NameAfterFile(const std::string& path);

// These go on from `PlaceEntries`. The first optimizes each module for each CPU of the config, and
// gives a program that is verified.
absl::StatusOr<Program> BuildProgram(std::vector<PlacedGroup> entries,
                                     const CompileOptions& options);
// That and code generation, unless the cache has the result.
absl::StatusOr<Artifact> CompilePlaced(std::vector<PlacedGroup> entries,
                                       const CompileOptions& options);
// Whether one of the config's CPUs is that of the tuning.
bool SuitsTuning(const CompileOptions& options);
bool IsCached(const std::vector<PlacedGroup>& entries, const CompileOptions& options);

// These two are for the most capable CPU of the config. The first leaves optimized HLO, with each
// kernel's choices. The second is for modules that are not placed.
absl::Status OptimizeModules(PlacedGroup& placed, const CompileOptions& options);
absl::Status RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names,
                            const CompileOptions& options);

}  // namespace xjitc
