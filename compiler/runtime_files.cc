#include "compiler/runtime_files.h"

#include <algorithm>

#include "llvm/ADT/Twine.h"
#include "llvm/TargetParser/Triple.h"

namespace xjitc {

std::string_view RuntimeHeader() {
  return std::ranges::find(RuntimeFiles(), "runtime_stub/xjitc.h", &RuntimeFile::name)->content;
}

absl::StatusOr<std::string_view> RuntimeArchive(const std::string& triple) {
  std::span<const RuntimeFile> files = RuntimeFiles();
  auto archive = std::ranges::find(files, Multiarch(triple) + ".a", &RuntimeFile::name);
  if (archive != files.end()) return archive->content;
  return Error("this xjitc was built without the runtime for %s", Multiarch(triple))
      .Hint("--emit runtime-source writes its source, for that target's own compiler");
}

std::string_view MpiTransport(const std::string& triple) {
  std::span<const RuntimeFile> files = RuntimeFiles();
  auto object = std::ranges::find(files, Multiarch(triple) + ".mpi.o", &RuntimeFile::name);
  return object == files.end() ? "" : object->content;
}

std::string Multiarch(const std::string& triple) {
  llvm::Triple parsed(llvm::Triple::normalize(triple));
  llvm::StringRef environment = parsed.hasEnvironment() ? parsed.getEnvironmentName() : "gnu";
  return (llvm::Triple::getArchTypeName(parsed.getArch()) + "-" + parsed.getOSName() + "-" +
          environment)
      .str();
}

}  // namespace xjitc
