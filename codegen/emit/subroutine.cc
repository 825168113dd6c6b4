#include "codegen/emit/subroutine.h"

#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"

namespace xjitc {

Value CallSubroutine(const std::string& name, Value argument,
                     absl::FunctionRef<Value(Value argument)> body) {
  Emitter& caller = argument.emitter();
  if (caller.target().is_gpu()) return body(argument);
  if (!caller.module().getFunction(name)) {
    llvm::Type* type = argument.raw()->getType();
    llvm::Function* function =
        llvm::Function::Create(llvm::FunctionType::get(type, {type}, /*isVarArg=*/false),
                               llvm::Function::InternalLinkage, name, caller.module());
    function->addFnAttr(llvm::Attribute::NoInline);
    function->addFnAttr(llvm::Attribute::Cold);
    function->addFnAttr(llvm::Attribute::WillReturn);
    function->setDoesNotThrow();
    function->setDoesNotAccessMemory();
    Emitter callee(*function, caller.target());
    callee.Return(body(callee.Argument(0, argument.type())));
  }
  return caller.Call(name, {argument});
}

}  // namespace xjitc
