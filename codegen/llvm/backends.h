// The LLVM back ends that xjitc uses: x86-64, AArch64 and NVPTX.

#pragma once

#include "ir/target/target.h"

namespace llvm {
class Target;
class Triple;
}  // namespace llvm

namespace xjitc {

// Safe to call on any thread, any number of times.
void RegisterLlvmBackends();
// `triple` must be of one of the three architectures.
const llvm::Target& LlvmBackend(const llvm::Triple& triple);
// The triple of the code that runs on `target.device`.
llvm::Triple DeviceTriple(const Target& target);

}  // namespace xjitc
