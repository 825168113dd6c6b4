#include "codegen/gpu/shared_memory.h"

#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace xjitc::gpu {
namespace {

// An external array of no size stands for the memory that a launch asks for.
llvm::GlobalVariable* Start(Emitter& emitter) {
  constexpr char kName[] = "xjitc_shared";
  auto* type = llvm::ArrayType::get(emitter.TypeOf(kU8), 0);
  return emitter.module().getOrInsertGlobal(kName, type, [&] {
    auto* array = new llvm::GlobalVariable(
        emitter.module(), type, /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage, nullptr,
        kName, nullptr, llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
    array->setAlignment(llvm::Align(SharedMemory::kMaxAlignment));
    return array;
  });
}

}  // namespace

Pointer SharedMemory::Allocate(ElementType type, int64_t element_count, int alignment) {
  llvm::IRBuilderBase& ir = emitter_.ir();
  Pointer base(emitter_, ir.CreateAddrSpaceCast(Start(emitter_), ir.getPtrTy()), kU8);
  int64_t offset = RoundUp(used_bytes_, alignment);
  used_bytes_ = offset + RoundUp(element_count * ByteWidth(type), kVectorBytes);
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  CHECK(peak_bytes_ <= emitter_.target().gpu.most_shared_bytes);
  return (base + offset).As(type).Aligned(kVectorBytes);
}

void SharedMemory::Scope(absl::FunctionRef<void()> emit) {
  int64_t used_before = used_bytes_;
  emit();
  used_bytes_ = used_before;
}

}  // namespace xjitc::gpu
