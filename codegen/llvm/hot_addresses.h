// Writes each address in a loop of `Emitter::MarkLoopHot` as a base, an index and a constant.
//
// Such an address is a long sum over the loops around. LLVM's strength reduction would try each way
// of grouping its terms, which is a quarter of all the time that a network takes to compile. Here
// all that does not change in the loop becomes one value that LLVM cannot see into.

#pragma once

#include "llvm/IR/PassManager.h"

namespace xjitc {

struct SimplifyHotAddresses : llvm::PassInfoMixin<SimplifyHotAddresses> {
  static llvm::PreservedAnalyses run(llvm::Function& function,
                                     llvm::FunctionAnalysisManager& analyses);
};

}  // namespace xjitc
