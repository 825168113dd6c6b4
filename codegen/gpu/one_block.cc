#include "codegen/gpu/one_block.h"

namespace xjitc::gpu {

Machine OneBlockOf(Machine machine) {
  machine.threads = kBlockThreads;
  return machine;
}

bool FitsInOneBlock(const KernelPlan& plan) {
  int64_t size_bytes = kMaxGridSharedBytes;
  for (const Shape& shape : plan.temporaries) {
    size_bytes += RoundUp(shape.size_bytes(), kVectorBytes);
  }
  return size_bytes <= kOneBlockPlanBytes;
}

void EmitInOneBlock(const KernelPlan& plan, ThreadBlock block) {
  Emitter& b = block.emitter;
  SharedMemory& shared = block.shared;
  shared.Scope([&] {
    for (const Shape& shape : plan.temporaries) {
      block.temporaries.push_back(shared.Allocate(shape.type, shape.element_count()));
    }
    for (auto [number, argument] : plan.launches) {
      const Grid& grid = plan.grids[number];
      block.argument = b.Constant(kU64, argument);
      b.For(b.Constant(kU32, grid.block_count), [&](Value block_number) {
        block.number = block_number;
        shared.Scope([&] { grid.emit(block); });
        // It also keeps LLVM from hoisting one thread's load out of this loop, where all would run
        // it.
        Barrier(b);
      });
    }
  });
}

}  // namespace xjitc::gpu
