// Keeps masked stores for AVX-512 away from a fault in LLVM 22 (llvm-project issue 179489). Where a
// mask turns out to have one true lane, and the value was truncated, its back end stores that lane
// at its former width, over what follows it.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// Hides the mask of each `llvm.masked.store` of integers that may have been wider. It must follow
// `Optimize`, which gains from knowing them.
void HideMasksOfNarrowStores(llvm::Module& module);

}  // namespace xjitc
