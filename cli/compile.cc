// `xjitc compile`: writes a program's files into a folder, all of them or none.

#include <filesystem>
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/depfile.h"
#include "codegen/artifact/manifest.h"
#include "codegen/artifact/names.h"
#include "compiler/weight_file.h"
#include "compiler/write_artifact.h"

namespace xjitc {

absl::Status CompileCommand::Run() const {
  if (!program.entries.empty() && program.name.empty())
    return UsageError(Error("a library of entries needs a --name"));
  Driver driver(program);
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, driver.Place());
  ASSIGN_OR_RETURN(Artifact artifact, CompilePlaced(std::move(placed), driver.options()));
  OutputFiles files;
  RETURN_IF_ERROR(files.MakeFolder(folder));
  ASSIGN_OR_RETURN(std::string main_file, WriteArtifact(artifact, emit, folder, files));
  if (!program.weights.empty()) {
    ASSIGN_OR_RETURN(std::vector<StoredWeight> weights, ReadWeights(artifact.manifest));
    RETURN_IF_ERROR(AddWeightFile(weights, driver.options().weights,
                                  std::filesystem::path(folder) / WeightFileName(artifact.name),
                                  files));
  }
  if (!depfile.empty()) {
    ASSIGN_OR_RETURN(std::string rule, DepfileRule(main_file, program.FilesRead()));
    RETURN_IF_ERROR(files.Add(depfile, rule));
  }
  RETURN_IF_ERROR(CheckOutputs(files.Paths(), program.FilesRead()));
  RETURN_IF_ERROR(files.Commit());
  if (emit != "shared" && artifact.NeedsLapack()) {
    Report(Diagnostic({}, "note", "this program calls LAPACK, so link it with -llapack").text());
  }
  driver.timeline().Finished("write");
  return absl::OkStatus();
}

}  // namespace xjitc
