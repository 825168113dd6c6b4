// The first stages: from the sources of each entry to its placed modules. What an option names need
// only be in one of the entries.

#pragma once

#include "compiler/compile.h"
#include "passes/placement/place_group.h"

namespace xjitc {

struct ReadEntry {
  std::string name;
  ModuleGroup group;
  RangedSizes sizes;
};

// Parses and verifies. The second also binds, and so needs groups that can be compiled.
absl::StatusOr<std::vector<ReadEntry>> ParseEntries(std::vector<EntrySources> entries,
                                                    const CompileOptions& options);
absl::StatusOr<std::vector<ReadEntry>> ReadEntries(std::vector<EntrySources> entries,
                                                   const CompileOptions& options);
absl::StatusOr<std::vector<PlacedGroup>> PlaceEntries(std::vector<ReadEntry> entries,
                                                      const CompileOptions& options);

// Makes constants of the weights, as the interpreter needs them.
absl::Status BindWeights(ModuleGroup& group, const std::vector<ListedArray>& weights);

}  // namespace xjitc
