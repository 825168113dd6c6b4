// The few LLVM passes that run before code generation.
//
// The emitters write their own vectors and unroll their own loops, so what is left is cleaning up:
// variables into registers, repeated index arithmetic merged, and invariants out of loops. The list
// is short because these passes and code generation are most of a compile's time.

#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace xjitc {

void Optimize(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace xjitc
