#include "codegen/gpu/assembler.h"

#include <cstdlib>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

namespace xjitc::gpu {
namespace {

std::string ContentsOf(const std::string& path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

}  // namespace

absl::StatusOr<Assembler> Assembler::Find() {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* toolkit = std::getenv(variable);
    if (toolkit == nullptr || *toolkit == '\0') continue;
    std::string path = absl::StrCat(toolkit, "/bin/ptxas");
    if (llvm::sys::fs::can_execute(path)) return Assembler(path);
    return Error("compiling for a GPU needs the CUDA toolkit, and %s has no bin/ptxas", toolkit)
        .Hint("install the toolkit, or correct %s", variable);
  }
  llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName("ptxas");
  if (!path) path = llvm::sys::findProgramByName("ptxas", {"/usr/local/cuda/bin"});
  if (path) return Assembler(*path);
  return Error("compiling for a GPU needs `ptxas`, from the CUDA toolkit")
      .Hint("install the toolkit, and put its bin folder on the PATH or set CUDA_HOME");
}

absl::StatusOr<std::string> Assembler::Assemble(const std::string& ptx,
                                                const std::string& chip) const {
  llvm::SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("xjitc", folder)) {
    return Error("cannot make a temporary folder: %s", error.message());
  }
  llvm::scope_exit remove([&] { (void)llvm::sys::fs::remove_directories(folder); });
  std::string input = std::string(folder) + "/kernels.ptx";
  std::string output = std::string(folder) + "/kernels.cubin";
  std::string log = std::string(folder) + "/log";
  if (!(std::ofstream(input) << ptx << std::flush)) return Error("cannot write %s", input);
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(path_, {path_, "--gpu-name", chip, "-o", output, input},
                                         std::nullopt, {"", log, log}, 0, 0, &problem);
  if (status == 0) return ContentsOf(output);
  return Error("%s cannot compile for %s: %s", path_, chip,
               absl::StripAsciiWhitespace(problem + ContentsOf(log)));
}

}  // namespace xjitc::gpu
