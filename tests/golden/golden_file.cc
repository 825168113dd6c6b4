#include "tests/golden/golden_file.h"

#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

namespace xjitc {
namespace {

constexpr unsigned kSecondsPerCommand = 120;

std::vector<std::string> ReadLines(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// Returns the exit status. All that `command` prints goes to `log`.
int RunInBash(const std::string& command, const std::filesystem::path& folder,
              const std::filesystem::path& cache, const std::filesystem::path& log) {
  std::string script =
      R"(cd "$1" && export PATH="$2:$PATH" XJITC_CACHE_DIR="$3" && set -o pipefail && )" + command;
  return llvm::sys::ExecuteAndWait(
      "/bin/bash",
      {"bash", "-c", script, "bash", folder.native(), XJITC_PROGRAM_DIR, cache.native()},
      /*Env=*/std::nullopt, {{""}, {log.native()}, {log.native()}}, kSecondsPerCommand);
}

}  // namespace

std::optional<GoldenFile> GoldenFile::Read(const std::filesystem::path& path) {
  bool is_proto = path.extension() == ".txtpb";
  if (!is_proto && path.extension() != ".hlo" && path.extension() != ".mlir") return std::nullopt;
  std::string comment = is_proto ? "#" : "//";
  GoldenFile file;
  file.path_ = path;
  file.out_marker_ = comment + " OUT:";
  for (const std::string& line : ReadLines(path)) {
    absl::string_view rest = line;
    if (absl::ConsumePrefix(&rest, file.out_marker_)) {
      absl::StrAppend(&file.expected_, absl::StripPrefix(rest, " "), "\n");
      continue;
    }
    if (absl::ConsumePrefix(&rest, comment + " RUN: ")) file.commands_.emplace_back(rest);
    absl::StrAppend(&file.input_, line, "\n");
  }
  return file.commands_.empty() ? std::nullopt : std::optional(file);
}

absl::StatusOr<std::string> GoldenFile::Run() const {
  llvm::SmallString<128> made;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("xjitc-golden", made)) {
    return absl::InternalError("cannot make a scratch folder: " + error.message());
  }
  std::filesystem::path folder = made.c_str();
  llvm::scope_exit remove([&] { std::filesystem::remove_all(folder); });
  std::filesystem::path scratch = folder / "scratch";
  std::filesystem::create_directory(scratch);

  std::string name = path_.filename();
  int expected_status = absl::StartsWith(name, "error_") ? 1 : 0;
  std::string output;
  for (const std::string& command : commands_) {
    int status = RunInBash(absl::StrReplaceAll(command, {{"%s", name}, {"%t", scratch.native()}}),
                           path_.parent_path(), folder / "cache", folder / "log");
    for (const std::string& line : ReadLines(folder / "log")) {
      // The tolerance of a result that passed says nothing of the program.
      if (absl::StrContains(line, "): all match (")) continue;
      absl::StrAppend(&output, absl::StripTrailingAsciiWhitespace(line), "\n");
    }
    std::filesystem::remove(folder / "log");
    if (status != expected_status) {
      return absl::InternalError(absl::StrFormat("`%s` exits with status %d, not %d:\n%s", command,
                                                 status, expected_status, output));
    }
  }
  return absl::StrReplaceAll(output, {{scratch.native(), "%t"}});
}

void GoldenFile::Update(const std::string& output) const {
  std::ofstream file(path_, std::ios::binary);
  file << input_;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    file << out_marker_ << (line.empty() ? "" : " ") << line << '\n';
  }
}

}  // namespace xjitc
