// `xjitc compile`: writes a program's files into a folder, all of them or none.

#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "codegen/artifact/write_artifact.h"

namespace xjitc {
namespace {

// A rule as Make and Ninja read it.
absl::StatusOr<std::string> MakeRule(const std::string& target, const ProgramFlags& flags) {
  std::vector<std::string> paths = {target};
  paths.insert(paths.end(), flags.inputs.begin(), flags.inputs.end());
  paths.insert(paths.end(), {flags.config.config.value_or(""), flags.bind});
  std::string rule;
  for (const std::string& path : paths) {
    if (path.empty() || path == "-") continue;
    if (path.find_first_of("\n\r\t") != std::string::npos) {
      return Error("a depfile cannot name a file with a line break or a tab in its name");
    }
    std::string word =
        absl::StrReplaceAll(path, {{" ", "\\ "}, {"#", "\\#"}, {":", "\\:"}, {"$", "$$"}});
    rule += rule.empty() ? word + ":" : " " + word;
  }
  return rule + "\n";
}

}  // namespace

absl::Status CompileCommand::Run() const {
  Driver driver(program);
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  ASSIGN_OR_RETURN(Artifact artifact, driver.Compile(std::move(placed)));
  OutputFiles files;
  RETURN_IF_ERROR(files.MakeFolder(folder));
  ASSIGN_OR_RETURN(std::string main_file, WriteArtifact(artifact, emit, folder, files));
  if (!depfile.empty()) {
    ASSIGN_OR_RETURN(std::string rule, MakeRule(main_file, program));
    RETURN_IF_ERROR(files.Add(depfile, rule));
  }
  RETURN_IF_ERROR(files.Commit());
  RemoveStaleObjects(artifact, folder);
  if (emit != "shared" && artifact.NeedsLapack()) {
    Report(Diagnostic({}, "note", "this program calls LAPACK, so link it with -llapack").text());
  }
  driver.timeline().Finished("write");
  return absl::OkStatus();
}

}  // namespace xjitc
