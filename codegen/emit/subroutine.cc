#include "codegen/emit/subroutine.h"

#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"

namespace xjitc {
namespace {

// Null if the unit has it already.
llvm::Function* Declare(Emitter& caller, const std::string& name, llvm::Type* result,
                        const std::vector<llvm::Value*>& arguments) {
  llvm::Module& module = caller.module();
  if (module.getFunction(name)) return nullptr;
  std::vector<llvm::Type*> parameters;
  for (llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(result, parameters, /*isVarArg=*/false),
                             llvm::Function::InternalLinkage, name, module);
  function->addFnAttr(llvm::Attribute::NoInline);
  function->setDoesNotThrow();
  if (!caller.target().is_gpu()) function->setUWTableKind(llvm::UWTableKind::Async);
  return function;
}

}  // namespace

Value CallRareFunction(const std::string& name, Value argument,
                       absl::FunctionRef<Value(Value argument)> body) {
  Emitter& caller = argument.emitter();
  if (caller.target().is_gpu()) return body(argument);
  llvm::Value* raw = argument.raw();
  if (llvm::Function* function = Declare(caller, name, raw->getType(), {raw})) {
    function->addFnAttr(llvm::Attribute::Cold);
    function->setWillReturn();
    function->setDoesNotAccessMemory();
    Emitter callee(*function, caller.target());
    callee.Return(body(callee.Argument(0, argument.type())));
  }
  return caller.Call(name, {argument});
}

void CallSubroutine(const std::string& name, Pointer array, const Values& arguments,
                    absl::FunctionRef<void(Pointer array, const Values& arguments)> body) {
  Emitter& caller = array.emitter();
  std::vector<llvm::Value*> raw = {array.raw()};
  for (Value argument : arguments) raw.push_back(argument.raw());
  llvm::Type* no_result = llvm::Type::getVoidTy(caller.module().getContext());
  if (llvm::Function* function = Declare(caller, name, no_result, raw)) {
    Emitter callee(*function, caller.target());
    Values parameters;
    for (Value argument : arguments) {
      parameters.push_back(
          callee.Argument(static_cast<int>(parameters.size()) + 1, argument.type()));
    }
    body(callee.PointerArgument(0, array.type()), parameters);
    callee.Return();
  }
  caller.Call(name, no_result, raw);
}

}  // namespace xjitc
