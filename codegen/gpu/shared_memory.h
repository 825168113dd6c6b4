// The shared memory of one launchable function, handed out like a stack.

#pragma once

#include "codegen/emit/emitter.h"

namespace llvm {
class GlobalVariable;
}

namespace xjitc::gpu {

class SharedMemory {
 public:
  explicit SharedMemory(Emitter& emitter);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  // Gives the function's array its final size.
  ~SharedMemory();

  // Aligned for the widest access, with any contents.
  Pointer Allocate(ElementType type, int64_t element_count);
  // What `emit` allocates is free again afterwards. A barrier must separate two uses of it.
  void Scope(absl::FunctionRef<void()> emit);

 private:
  Emitter& emitter_;
  llvm::GlobalVariable* array_;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace xjitc::gpu
