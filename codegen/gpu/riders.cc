#include "codegen/gpu/riders.h"

#include "codegen/gpu/emit_grid.h"

namespace xjitc::gpu {
namespace {

void EmitRiders(const ThreadBlock& block, const PlacedModule& module, Steps riders,
                const Pointers& arrays) {
  auto next = arrays.begin();
  auto take = [&](const std::vector<Shape>& shapes) {
    Pointers own;
    for (const Shape& shape : shapes) own.push_back((next++)->As(shape.type).Aligned(kVectorBytes));
    return own;
  };
  for (const Step& rider : riders) {
    if (rider.kind == Step::Kind::kCopy) {
      block.Copy(next[1], next[0], module.plan[rider.results[0]].size_bytes);
      next += 2;
      continue;
    }
    const Kernel& kernel = module.kernels[rider.number];
    ThreadBlock own{block.emitter, block.shared, {}, block.thread};
    own.operands = take(kernel.body.operands);
    own.results = take(kernel.body.results);
    EmitInOneBlock(own, kernel.body, std::get<Schedule>(kernel.schedule));
  }
}

}  // namespace

int64_t BlockCountWithRiders(const Step& step, const Grid& grid) {
  return grid.block_count + (step.riders_wait ? 0 : 1);
}

void EmitWithRiders(ThreadBlock& block, const PlacedModule& module, const Step& step,
                    const Grid& grid, const Pointers& arrays) {
  auto ride = [&] { EmitRiders(block, module, step.blocks[0], arrays); };
  auto run = [&] {
    block.shared.Scope([&] { EmitGrid(block, module.kernels[step.number].body, grid); });
  };
  if (!step.riders_wait) return block.emitter.If(block.number < grid.block_count, run, ride);
  run();
  block.emitter.If(block.IsLastToArrive(kCounterCount - 1, grid.block_count), ride);
}

}  // namespace xjitc::gpu
