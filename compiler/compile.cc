#include "compiler/compile.h"

#include "compiler/stages.h"

namespace xjitc {

absl::StatusOr<Compilation> Compile(std::vector<Source> sources, CompileOptions options) {
  if (options.name.empty() && !sources.empty()) options.name = NameAfterFile(sources[0].name);
  ASSIGN_OR_RETURN(ModuleGroup group, ReadModules(std::move(sources), options));
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceModules(std::move(group), options));
  Plan plan = placed.plan;
  ASSIGN_OR_RETURN(Artifact artifact, CompilePlaced(std::move(placed), options));
  return Compilation{std::move(artifact), std::move(plan)};
}

}  // namespace xjitc
