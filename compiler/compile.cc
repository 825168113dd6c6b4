#include "compiler/compile.h"

#include "compiler/stages.h"

namespace xjitc {

absl::StatusOr<Compilation> Compile(std::vector<Source> sources, CompileOptions options) {
  if (options.name.empty() && !sources.empty()) options.name = NameAfterFile(sources[0].name);
  std::vector<EntrySources> entries(1);
  entries[0].sources = std::move(sources);
  return CompileEntries(std::move(entries), options);
}

absl::StatusOr<Compilation> CompileEntries(std::vector<EntrySources> entries,
                                           const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<ReadEntry> read, ReadEntries(std::move(entries), options));
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, PlaceEntries(std::move(read), options));
  Plan plan = placed[0].plan;
  ASSIGN_OR_RETURN(Artifact artifact, CompilePlaced(std::move(placed), options));
  return Compilation{std::move(artifact), std::move(plan)};
}

}  // namespace xjitc
