// Gathers and scatters on an x86 CPU that has no fast instruction for them.
//
// LLVM would add up 64-bit addresses in vectors and move each to a general register, which takes
// longer than the access itself. Here the indices move as narrow as they are, several to a word,
// and each access adds its own. Accesses that differ only in their base share the indices.

#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace xjitc {

// It follows `Optimize`, which merges equal indices and leaves each address in its simplest form.
void ScalarizeGathers(llvm::Module& module, const llvm::TargetMachine& machine);

}  // namespace xjitc
