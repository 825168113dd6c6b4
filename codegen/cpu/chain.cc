#include "codegen/cpu/chain.h"

#include "codegen/cpu/emit_kernel.h"

namespace xjitc {
namespace {

using Kind = ChainBody::Array::Kind;

void EmitTile(const CpuTask& task, const ChainBody& chain, const ChainSchedule& schedule) {
  Pointers arrays;
  for (const ChainBody::Array& array : chain.arrays) {
    arrays.push_back(array.kind == Kind::kOperand  ? task.operands[array.number]
                     : array.kind == Kind::kResult ? task.results[array.number]
                                                   : Pointer());
  }
  Pointers slots;
  // The nests address whole arrays, so the pointer is moved back by the tiles before this one.
  auto locate_inner = [&](int64_t array) {
    int64_t slot = schedule.slots[array];
    int64_t size_bytes = schedule.slot_bytes[slot];
    if (slot == std::ssize(slots)) slots.push_back(task.scratch(kU8, size_bytes));
    return (slots[slot] + task.tile * -size_bytes).As(chain.arrays[array].shape.type);
  };
  for (size_t i = 0; i < chain.links.size(); ++i) {
    const ChainBody::Link& link = chain.links[i];
    for (int64_t array : link.results) {
      if (chain.arrays[array].kind == Kind::kInner) arrays[array] = locate_inner(array);
    }
    SerialKernel serial({task.emitter,
                         task.number,
                         Pick(arrays, Join(link.operands, schedule.links[i].prefetched)),
                         Pick(arrays, link.results),
                         {},
                         task.scratch,
                         task.tile});
    EmitNest(serial, schedule.links[i].nest);
  }
}

}  // namespace

void EmitChain(CpuKernel& kernel, const ChainBody& chain, const ChainSchedule& schedule) {
  kernel.AddItems(schedule.tiles, [&](CpuTask& task, Value tile) {
    task.tile = tile;
    EmitTile(task, chain, schedule);
  });
}

}  // namespace xjitc
