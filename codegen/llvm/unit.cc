#include "codegen/llvm/unit.h"

#include "codegen/llvm/backends.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"

namespace xjitc {
namespace {

llvm::FunctionType* FunctionType(llvm::LLVMContext& context, const Signature& signature) {
  std::vector<llvm::Type*> parameters;
  for (const ParameterType& parameter : signature.parameters) {
    parameters.push_back(parameter.kind == ParameterType::Kind::kScalar
                             ? ScalarType(context, parameter.type)
                             : llvm::PointerType::getUnqual(context));
  }
  llvm::Type* result =
      signature.result ? ScalarType(context, *signature.result) : llvm::Type::getVoidTy(context);
  return llvm::FunctionType::get(result, parameters, /*isVarArg=*/false);
}

}  // namespace

llvm::Type* ScalarType(llvm::LLVMContext& context, ElementType type) {
  if (type == kF32) return llvm::Type::getFloatTy(context);
  if (type == kF64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, type == kPred ? 1 : 8 * ByteWidth(type));
}

LlvmUnit::LlvmUnit(const std::string& name, const Target& target)
    : target(target),
      context(std::make_unique<llvm::LLVMContext>()),
      module(std::make_unique<llvm::Module>(name, *context)) {
  context->setDiscardValueNames(true);
  llvm::Triple triple = DeviceTriple(target);
  module->setDataLayout(triple.computeDataLayout());
  module->setTargetTriple(triple);
}

LlvmUnit::LlvmUnit(LlvmUnit&&) noexcept = default;
LlvmUnit::~LlvmUnit() = default;

// The old module must go before its context does.
LlvmUnit& LlvmUnit::operator=(LlvmUnit&& other) noexcept {
  target = std::move(other.target);
  module = std::move(other.module);
  context = std::move(other.context);
  return *this;
}

llvm::Function& LlvmUnit::AddFunction(const std::string& name, const Signature& signature,
                                      Linkage linkage) {
  bool is_local = linkage == Linkage::kLocal;
  llvm::Function* function = llvm::Function::Create(
      FunctionType(*context, signature),
      is_local ? llvm::Function::InternalLinkage : llvm::Function::ExternalLinkage, name, *module);
  function->setDoesNotThrow();
  if (!target.is_gpu()) function->setUWTableKind(llvm::UWTableKind::Async);  // For profilers.
  // LLVM would spill registers to a stack of 16-byte alignment, and so across cache lines.
  if (!target.is_gpu() && target.cpu.vector_bytes > 16) {
    function->addFnAttr(
        llvm::Attribute::getWithStackAlignment(*context, llvm::Align(target.cpu.vector_bytes)));
  }
  if (is_local) function->addFnAttr(llvm::Attribute::NoInline);
  if (linkage == Linkage::kHidden) function->setVisibility(llvm::Function::HiddenVisibility);
  if (linkage == Linkage::kExported && target.is_gpu()) {
    function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  }
  return *function;
}

int64_t LlvmUnit::InstructionCount() const { return module->getInstructionCount(); }

}  // namespace xjitc
