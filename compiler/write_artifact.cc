#include "compiler/write_artifact.h"

#include <filesystem>

#include "codegen/artifact/names.h"
#include "compiler/libraries.h"
#include "compiler/runtime_files.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

namespace xjitc {
namespace {

using Path = std::filesystem::path;
using MainFile = absl::StatusOr<std::string>;

Path StaticLibrary(const Artifact& artifact, const Path& folder) {
  return folder / ("lib" + artifact.name + ".a");
}

Path SharedLibrary(const Artifact& artifact, const Path& folder) {
  return folder / ("lib" + artifact.name + ".so");
}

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
  if (object.empty() || !artifact.HasSeveralInstances()) return absl::OkStatus();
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
  std::string path = StaticLibrary(artifact, folder);
  RETURN_IF_ERROR(AddStaticLibrary(artifact, path, files));
  RETURN_IF_ERROR(AddMpiTransport(artifact, folder, files));
  return path;
}

MainFile WriteShared(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  std::string path = SharedLibrary(artifact, folder);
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

bool Holds(const Path& path, const std::string& content) {
  if (!llvm::sys::fs::is_regular_file(path.string())) return false;
  auto file = llvm::MemoryBuffer::getFile(path.string());
  return file && (*file)->getBuffer() == content;
}

// Whether `path` is an object or a library that defines the program `name`, or an entry of it.
bool Defines(const Path& path, const std::string& name) {
  namespace object = llvm::object;
  auto is_handle = [&](llvm::StringRef symbol) {
    return symbol.starts_with(name + "_") && symbol.ends_with(ProgramSymbol(""));
  };
  if (!llvm::sys::fs::is_regular_file(path.string())) return false;
  auto file = llvm::expectedToOptional(object::createBinary(path.string()));
  if (!file) return false;
  if (const auto* archive = llvm::dyn_cast<object::Archive>(file->getBinary())) {
    for (const object::Archive::Symbol& symbol : archive->symbols()) {
      if (is_handle(symbol.getName())) return true;
    }
  }
  const auto* elf = llvm::dyn_cast<object::ELFObjectFileBase>(file->getBinary());
  if (elf == nullptr) return false;
  auto is_it = [&](const object::ELFSymbolRef& symbol) {
    std::optional<uint32_t> flags = llvm::expectedToOptional(symbol.getFlags());
    return is_handle(llvm::expectedToOptional(symbol.getName()).value_or("")) && flags &&
           (*flags & object::SymbolRef::SF_Undefined) == 0;
  };
  return llvm::any_of(
      elf->isRelocatableObject() ? elf->symbols() : elf->getDynamicSymbolIterators(), is_it);
}

// A file of the user's own may have one of these names too, and stays.
void RetireOldCode(const Artifact& artifact, const Path& folder, OutputFiles& files) {
  auto object = [&](size_t module) { return folder / ObjectFileName(artifact.name, module); };
  for (const Path& path :
       {object(0), StaticLibrary(artifact, folder), SharedLibrary(artifact, folder)}) {
    if (Defines(path, artifact.name)) files.Retire(path);
  }
  for (size_t module = 1; llvm::sys::fs::is_regular_file(object(module).string()); ++module) {
    files.Retire(object(module));
  }
}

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
  Path manifest = place / (artifact.name + ".json");
  RETURN_IF_ERROR(AddFile(files, manifest, artifact.manifest));
  if (!Holds(manifest, artifact.manifest)) RetireOldCode(artifact, place, files);
  ASSIGN_OR_RETURN(
      std::string main_file,
      std::ranges::find(kEmitKinds, kind, &EmitKind::name)->write(artifact, place, files));
  files.CommitLast(main_file);
  return main_file;
}

}  // namespace xjitc
