#include "codegen/llvm/blended_stores.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace xjitc {
namespace {

bool BlendsIntoOld(const llvm::StoreInst& store) {
  const auto* blend = llvm::dyn_cast<llvm::SelectInst>(store.getValueOperand());
  return blend != nullptr && blend->getCondition()->getType()->isVectorTy() &&
         llvm::any_of(blend->operands(), [&](const llvm::Value* arm) {
           return llvm::getLoadStorePointerOperand(arm) == store.getPointerOperand();
         });
}

}  // namespace

void KeepBlendedStores(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& op : llvm::instructions(function)) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(&op);
      if (store != nullptr && BlendsIntoOld(*store)) store->setVolatile(true);
    }
  }
}

}  // namespace xjitc
