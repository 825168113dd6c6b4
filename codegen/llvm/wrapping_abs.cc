#include "codegen/llvm/wrapping_abs.h"

#include "codegen/llvm/opaque.h"
#include "llvm/IR/Module.h"

namespace xjitc {

void AvoidIntegerAbs(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::abs) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      llvm::IRBuilder<> ir(call);
      llvm::Value* x = call->getArgOperand(0);
      llvm::Type* type = x->getType();
      llvm::Value* zero = ir.CreateZExtOrTrunc(Opaque(ir, ir.getInt32(0)), type->getScalarType());
      if (auto* vector = llvm::dyn_cast<llvm::VectorType>(type))
        zero = ir.CreateVectorSplat(vector->getElementCount(), zero);
      call->replaceAllUsesWith(
          ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, x, ir.CreateSub(zero, x)));
      call->eraseFromParent();
    }
  }
}

}  // namespace xjitc
