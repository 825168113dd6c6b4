#include "tests/gpu/command.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "ir/support/error.h"

namespace xjitc {

int64_t Outcome::Count(const std::string& part) const {
  int64_t total = 0;
  for (const auto& [name, count] : counts) total += absl::StrContains(name, part) ? count : 0;
  return total;
}

Outcome RunCommand(const std::string& command) {
  std::string scratch = std::filesystem::temp_directory_path() / "xjitc_gpu_XXXXXX";
  CHECK(mkdtemp(scratch.data()) != nullptr);
  std::string script = absl::StrFormat(
      "cd '%s/tests/gpu'; export SCRATCH='%s' PATH=\"%s:$PATH\" LD_LIBRARY_PATH='%s';"
      "export XJITC_CACHE_DIR=\"$SCRATCH/cache\" FAKE_CUDA_REPORT=\"$SCRATCH/report\";"
      "(%s) >\"$SCRATCH/output\" 2>&1",
      XJITC_SOURCE_DIR, scratch, std::filesystem::path(XJITC_PROGRAM).parent_path().string(),
      FAKE_CUDA_FOLDER, command);
  int status = std::system(script.c_str());
  Outcome outcome{.status = WEXITSTATUS(status)};
  std::getline(std::ifstream(scratch + "/output"), outcome.output, '\0');
  std::ifstream report(scratch + "/report");
  for (std::string name; std::getline(report >> std::ws, name, ':');) {
    report >> outcome.counts[name];
  }
  std::filesystem::remove_all(scratch);
  return outcome;
}

}  // namespace xjitc
