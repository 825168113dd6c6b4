#include "codegen/llvm/backends.h"

#include <mutex>

#include "codegen/llvm/keep_interleaving.h"
#include "ir/support/error.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Triple.h"

#define XJITC_REGISTER_BACKEND(name)  \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##Target();     \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##AsmPrinter()

namespace xjitc {

void RegisterLlvmBackends() {
  static std::once_flag once;
  std::call_once(once, [] {
    XJITC_REGISTER_BACKEND(X86);
    XJITC_REGISTER_BACKEND(AArch64);
    XJITC_REGISTER_BACKEND(NVPTX);
    KeepInterleaving();
  });
}

const llvm::Target& LlvmBackend(const llvm::Triple& triple) {
  RegisterLlvmBackends();
  std::string error;
  const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend) Bug("%s", error);
  return *backend;
}

llvm::Triple DeviceTriple(const Target& target) {
  return llvm::Triple(target.is_gpu() ? "nvptx64-nvidia-cuda" : target.cpu.triple);
}

}  // namespace xjitc
