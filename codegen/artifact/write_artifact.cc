#include "codegen/artifact/write_artifact.h"

#include <filesystem>

#include "codegen/artifact/libraries.h"
#include "codegen/artifact/names.h"
#include "codegen/artifact/runtime_files.h"

namespace xjitc {
namespace {

using Path = std::filesystem::path;
using MainFile = absl::StatusOr<std::string>;

absl::Status AddFile(OutputFiles& files, const Path& path, std::string_view content) {
  return files.Add(path, absl::string_view(content.data(), content.size()));
}

MainFile AddObjects(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  for (size_t i = 0; i < artifact.objects.size(); ++i) {
    RETURN_IF_ERROR(AddFile(files, folder / ObjectFileName(artifact.name, i), artifact.objects[i]));
  }
  return (folder / ObjectFileName(artifact.name, 0)).string();
}

// In a folder of its own, so that `*.o` leaves it out.
absl::Status AddMpiTransport(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  std::string_view object = MpiTransport(artifact.triple);
  if (object.empty() || artifact.InstanceCount() == 1) return absl::OkStatus();
  RETURN_IF_ERROR(files.MakeFolder(folder / "mpi"));
  return AddFile(files, folder / "mpi" / "xjitc_mpi.o", object);
}

MainFile WriteObjects(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  ASSIGN_OR_RETURN(std::string_view runtime, RuntimeArchive(artifact.triple));
  RETURN_IF_ERROR(AddFile(files, folder / "libxjitc_rt.a", runtime));
  RETURN_IF_ERROR(AddMpiTransport(artifact, folder, files));
  return AddObjects(artifact, folder, files);
}

MainFile WriteStatic(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  std::string path = folder / ("lib" + artifact.name + ".a");
  RETURN_IF_ERROR(AddStaticLibrary(artifact, path, files));
  RETURN_IF_ERROR(AddMpiTransport(artifact, folder, files));
  return path;
}

MainFile WriteShared(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  std::string path = folder / ("lib" + artifact.name + ".so");
  RETURN_IF_ERROR(AddSharedLibrary(artifact, path, files));
  return path;
}

MainFile WriteRuntimeSource(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  for (const RuntimeFile& file : RuntimeFiles()) {
    if (!file.name.starts_with("runtime_stub/")) continue;
    Path path = folder / file.name;
    RETURN_IF_ERROR(files.MakeFolder(path.parent_path()));
    RETURN_IF_ERROR(AddFile(files, path, file.content));
  }
  return AddObjects(artifact, folder, files);
}

struct EmitKind {
  const char* name;
  MainFile (*write)(const Artifact& artifact, const Path& folder, OutputFiles& files);
};

constexpr EmitKind kEmitKinds[] = {
    {"objects", WriteObjects},
    {"static", WriteStatic},
    {"shared", WriteShared},
    {"runtime-source", WriteRuntimeSource},
};

}  // namespace

std::vector<std::string> EmitKinds() {
  std::vector<std::string> names;
  for (const EmitKind& kind : kEmitKinds) names.emplace_back(kind.name);
  return names;
}

absl::StatusOr<std::string> WriteArtifact(const Artifact& artifact, const std::string& kind,
                                          const std::string& folder, OutputFiles& files) {
  Path place = folder;
  RETURN_IF_ERROR(AddFile(files, place / "xjitc.h", RuntimeHeader()));
  RETURN_IF_ERROR(AddFile(files, place / (artifact.name + ".h"), artifact.header));
  RETURN_IF_ERROR(AddFile(files, place / (artifact.name + ".json"), artifact.manifest));
  return std::ranges::find(kEmitKinds, kind, &EmitKind::name)->write(artifact, place, files);
}

void RemoveStaleObjects(const Artifact& artifact, const std::string& folder) {
  std::error_code ignored;
  size_t module = artifact.objects.size();
  while (std::filesystem::remove(Path(folder) / ObjectFileName(artifact.name, module), ignored)) {
    ++module;
  }
}

}  // namespace xjitc
