// LLVM's back end turns a store that blends new lanes into the old ones into a masked store. With
// AVX that takes AMD's cores a dozen cycles, and hands its value on to no load.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// Makes such stores volatile. It must follow `Optimize`, which that would hinder.
void KeepBlendedStores(llvm::Module& module);

}  // namespace xjitc
