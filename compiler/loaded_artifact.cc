#include "compiler/loaded_artifact.h"

#include <dlfcn.h>

#include "codegen/artifact/names.h"
#include "compiler/runtime_files.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/MapperJITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/TargetParser/Host.h"

namespace xjitc {
namespace {

namespace orc = llvm::orc;

std::unique_ptr<llvm::MemoryBuffer> View(llvm::StringRef bytes) {
  return llvm::MemoryBuffer::getMemBuffer(bytes, "", /*RequiresNullTerminator=*/false);
}

// Objects reach each other by 32-bit offsets, so all lie in one reservation.
std::unique_ptr<llvm::jitlink::JITLinkMemoryManager> ReserveFor(const Artifact& artifact) {
  constexpr size_t kRuntimeRoom = size_t{16} << 20;
  size_t size_bytes = kRuntimeRoom;
  for (const std::string& object : artifact.objects) {
    size_bytes += llvm::alignTo(object.size(), kRuntimeRoom / 16) + kRuntimeRoom / 16;
  }
  return llvm::cantFail(
      orc::MapperJITLinkMemoryManager::CreateWithMapper<orc::InProcessMemoryMapper>(size_bytes));
}

struct Linker {
  explicit Linker(const Artifact& artifact)
      : session(llvm::cantFail(orc::SelfExecutorProcessControl::Create())),
        layer(session, ReserveFor(artifact)) {
    session.setErrorReporter([this](llvm::Error error) {
      std::string text = llvm::toString(std::move(error));
      if (first_problem.empty()) first_problem = text;
    });
  }
  ~Linker() { llvm::consumeError(session.endSession()); }

  std::string first_problem;
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer layer;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const xjitc_program>> LoadArtifact(const Artifact& artifact,
                                                                  size_t entry) {
  if (Multiarch(artifact.triple) != Multiarch(llvm::sys::getProcessTriple())) {
    return Error("code for %s cannot run on this machine", artifact.triple)
        .Hint("use `xjitc compile`, and link the program with that target's compiler");
  }
  ASSIGN_OR_RETURN(std::string_view runtime, RuntimeArchive(artifact.triple));
  if (artifact.NeedsLapack()) RETURN_IF_ERROR(LoadLibrary("liblapack.so.3").status());

  auto linker = std::make_shared<Linker>(artifact);
  orc::JITDylib& library = linker->session.createBareJITDylib("program");
  library.addGenerator(
      llvm::cantFail(orc::StaticLibraryDefinitionGenerator::Create(linker->layer, View(runtime))));
  library.addGenerator(
      llvm::cantFail(orc::DynamicLibrarySearchGenerator::GetForCurrentProcess('\0')));
  for (const std::string& object : artifact.objects) {
    llvm::cantFail(linker->layer.add(library, View(object)));
  }
  auto symbol = linker->session.lookup({&library}, ProgramSymbol(artifact.ProgramNames()[entry]));
  if (!symbol) {
    std::string problem = llvm::toString(symbol.takeError());
    return Error("cannot link the program: %s",
                 linker->first_problem.empty() ? problem : linker->first_problem)
        .Hint("--plugin LIB.so supplies custom calls");
  }
  return std::shared_ptr<const xjitc_program>(linker, symbol->getAddress().toPtr<xjitc_program*>());
}

absl::StatusOr<void*> LoadLibrary(const std::string& path) {
  if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return library;
  return Error("cannot load a library: %s", dlerror());
}

}  // namespace xjitc
