// LLVM loads a register of bf16 as f32 by extending and then shifting. With AVX2, the load can fill
// both halves of the register for nothing, and one shuffle of bytes does the rest.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// It must follow LLVM's optimizer, which knows more about the plain form.
void ShuffleBrainFloatLoads(llvm::Module& module);

}  // namespace xjitc
