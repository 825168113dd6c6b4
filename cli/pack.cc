// `xjitc pack`: writes a compiled program's weight file anew, from other values.

#include <filesystem>

#include "cli/commands.h"
#include "codegen/artifact/manifest.h"
#include "compiler/weight_file.h"
#include "frontend/diagnostics.h"
#include "frontend/read_group.h"

namespace xjitc {

absl::Status PackCommand::Run() const {
  ASSIGN_OR_RETURN(Source text, ReadSource(manifest));
  absl::StatusOr<std::vector<StoredWeight>> stored = ReadWeights(text.text);
  if (!stored.ok()) return ErrorAt(WholeFile(manifest), "%s", stored.status().message());
  ASSIGN_OR_RETURN(std::vector<ListedArray> arrays, ListArraysIn(weights));
  std::string path = output.empty()
                         ? std::filesystem::path(manifest).replace_extension(".weights").string()
                         : output;
  RETURN_IF_ERROR(
      CheckOutputs({path}, ProgramFlags{.inputs = {manifest}, .weights = weights}.FilesRead()));
  OutputFiles files;
  RETURN_IF_ERROR(AddWeightFile(*stored, arrays, path, files));
  return files.Commit();
}

}  // namespace xjitc
