// Keeps masked loads for AVX away from a fault in LLVM 22. Where only its back end finds that a
// mask is all false, it drops the mask and loads every lane, which may lie outside the array.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// Writes each `llvm.masked.load` whose mask is no constant with AVX's own intrinsic, which the back
// end leaves alone. It must follow `Optimize`, which would turn them back.
void PinAvxMaskedLoads(llvm::Module& module);

}  // namespace xjitc
