#include "codegen/llvm/narrow_masked_stores.h"

#include "codegen/llvm/opaque.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace xjitc {
namespace {

llvm::Value* Hidden(llvm::IRBuilderBase& ir, llvm::Value* mask) {
  unsigned lanes = llvm::cast<llvm::FixedVectorType>(mask->getType())->getNumElements();
  llvm::Value* bits = ir.CreateBitCast(mask, ir.getIntNTy(lanes));
  llvm::Value* hidden = ir.getIntN(lanes, 0);
  for (unsigned first = 0; first < lanes; first += 64) {
    llvm::Value* part =
        Opaque(ir, ir.CreateZExtOrTrunc(ir.CreateLShr(bits, first), ir.getInt64Ty()));
    hidden = ir.CreateOr(ir.CreateShl(ir.CreateZExtOrTrunc(part, bits->getType()), first), hidden);
  }
  return ir.CreateBitCast(hidden, mask->getType());
}

}  // namespace

void HideMasksOfNarrowStores(llvm::Module& module) {
  constexpr unsigned kMask = 2;
  for (llvm::Function& function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
    for (llvm::User* user : function.users()) {
      auto* store = llvm::cast<llvm::CallInst>(user);
      llvm::Type* type = store->getArgOperand(0)->getType();
      if (!type->isIntOrIntVectorTy() || type->getScalarSizeInBits() == 64) continue;
      llvm::IRBuilder<> ir(store);
      store->setArgOperand(kMask, Hidden(ir, store->getArgOperand(kMask)));
    }
  }
}

}  // namespace xjitc
