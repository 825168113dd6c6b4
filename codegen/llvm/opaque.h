// Hides a value from LLVM, where what it would make of it is slow or wrong.

#pragma once

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"

namespace xjitc {

// The same 64 bits, or 32 on a GPU, or the same vector of an x86, at no cost but that of being in a
// register.
inline llvm::Value* Opaque(llvm::IRBuilderBase& ir, llvm::Value* value) {
  llvm::Type* type = value->getType();
  auto* unchanged =
      llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, /*isVarArg=*/false), "",
                           type->isVectorTy() ? "=v,0" : "=r,0", /*hasSideEffects=*/false);
  llvm::CallInst* call = ir.CreateCall(unchanged, {value});
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  return call;
}

}  // namespace xjitc
