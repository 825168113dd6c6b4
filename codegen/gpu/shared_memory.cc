#include "codegen/gpu/shared_memory.h"

#include "codegen/gpu/intrinsics.h"
#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace xjitc::gpu {
namespace {

llvm::GlobalVariable* AddArray(Emitter& emitter, int64_t size_bytes) {
  auto* type = llvm::ArrayType::get(emitter.TypeOf(kU8), size_bytes);
  auto* array = new llvm::GlobalVariable(
      emitter.module(), type, /*isConstant=*/false, llvm::GlobalValue::InternalLinkage,
      llvm::UndefValue::get(type), "", nullptr, llvm::GlobalValue::NotThreadLocal,
      llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  array->setAlignment(llvm::Align(kVectorBytes));
  return array;
}

}  // namespace

SharedMemory::SharedMemory(Emitter& emitter) : emitter_(emitter), array_(AddArray(emitter, 0)) {}

SharedMemory::~SharedMemory() {
  CHECK(peak_bytes_ <= emitter_.target().gpu.l1_bytes);
  if (peak_bytes_ > 0) {
    llvm::GlobalVariable* sized = AddArray(emitter_, peak_bytes_);
    sized->setName(emitter_.function().getName() + "_shared");
    array_->replaceAllUsesWith(sized);
  }
  array_->eraseFromParent();
}

Pointer SharedMemory::Allocate(ElementType type, int64_t element_count) {
  llvm::IRBuilderBase& ir = emitter_.ir();
  Pointer base(emitter_, ir.CreateAddrSpaceCast(array_, ir.getPtrTy()), kU8);
  Pointer array = (base + used_bytes_).As(type).Aligned(kVectorBytes);
  used_bytes_ += RoundUp(element_count * ByteWidth(type), kVectorBytes);
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  return array;
}

void SharedMemory::Scope(absl::FunctionRef<void()> emit) {
  int64_t used_before = used_bytes_;
  emit();
  used_bytes_ = used_before;
}

}  // namespace xjitc::gpu
