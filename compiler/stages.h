// The stages that `Compile` chains, for callers that stop after one, or look at what lies between.

#pragma once

#include "compiler/compile.h"
#include "ir/program/program.h"
#include "passes/placement/place_group.h"

namespace xjitc {

// The default name of a program.
std::string NameAfterFile(const std::string& path);

// Parses and verifies. The second also binds, and so needs a group that can be compiled.
absl::StatusOr<ModuleGroup> ParseModules(std::vector<Source> sources,
                                         const CompileOptions& options);
absl::StatusOr<ModuleGroup> ReadModules(std::vector<Source> sources, const CompileOptions& options);
absl::StatusOr<PlacedGroup> PlaceModules(ModuleGroup group, const CompileOptions& options);
// Optimizes each module for each CPU of the config. The program has one entry, and is verified.
absl::StatusOr<Program> BuildProgram(PlacedGroup placed, const CompileOptions& options);
// That and code generation, unless the cache has the result.
absl::StatusOr<Artifact> CompilePlaced(PlacedGroup placed, const CompileOptions& options);
bool IsCached(const PlacedGroup& placed, const CompileOptions& options);

// These two are for the most capable CPU of the config. The first leaves optimized HLO, with each
// kernel's choices. The second is for modules that are not placed.
absl::Status OptimizeModules(PlacedGroup& placed, const CompileOptions& options);
absl::Status RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names,
                            const CompileOptions& options);

}  // namespace xjitc
