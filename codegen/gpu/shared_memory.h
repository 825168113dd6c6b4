// The shared memory of one launchable function, handed out like a stack. Its launches must ask for
// the most that was in use.

#pragma once

#include "codegen/emit/emitter.h"
#include "ir/kernel/gpu/limits.h"

namespace xjitc::gpu {

class SharedMemory {
 public:
  static constexpr int kMaxAlignment = 1024;

  explicit SharedMemory(Emitter& emitter) : emitter_(emitter) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  int64_t peak_bytes() const { return peak_bytes_; }

  // With any contents.
  Pointer Allocate(ElementType type, int64_t element_count, int alignment = kVectorBytes);
  // What `emit` allocates is free again afterwards. A barrier must separate two uses of it.
  void Scope(absl::FunctionRef<void()> emit);

 private:
  Emitter& emitter_;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace xjitc::gpu
