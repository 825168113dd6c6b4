#include "codegen/cpu/chain.h"

#include "codegen/cpu/contraction.h"
#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/live_box.h"

namespace xjitc {
namespace {

using Kind = ChainBody::Array::Kind;

// The inner ones are left out.
Pointers OuterArrays(const CpuTask& task, const ChainBody& chain) {
  Pointers arrays;
  for (const ChainBody::Array& array : chain.arrays) {
    arrays.push_back(array.kind == Kind::kOperand  ? task.operands[array.number]
                     : array.kind == Kind::kResult ? task.results[array.number]
                                                   : Pointer());
  }
  return arrays;
}

// Adds a step for each product whose tiles share a packing. Gives the temporaries of each link.
std::vector<Dims> PackShared(CpuKernel& kernel, const ChainBody& chain,
                             const ChainSchedule& schedule) {
  std::vector<Dims> temporaries(chain.links.size());
  for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
    const auto* product = std::get_if<TiledProduct>(&schedule.links[i].nest);
    if (product == nullptr || product->tiles_per_packing == 0) continue;
    temporaries[i] = {kernel.AddTemporary(SharedPackingShape(*product))};
    kernel.AddItems(product->packings, [&](CpuTask& task, Value item) {
      EmitSharedPacking({task.emitter,
                         task.number,
                         OperandsOfLink(task, chain, i),
                         {},
                         Pick(task.temporaries, temporaries[i]),
                         task.scratch},
                        *product, item);
    });
  }
  return temporaries;
}

void EmitTile(const CpuTask& task, const ChainBody& chain, const ChainSchedule& schedule,
              const std::vector<Dims>& temporaries) {
  Pointers arrays = OuterArrays(task, chain);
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
    SerialKernel serial({task.emitter, task.number,
                         Pick(arrays, Join(link.operands, schedule.links[i].prefetched)),
                         Pick(arrays, link.results), Pick(task.temporaries, temporaries[i]),
                         task.scratch, task.tile});
    EmitNest(serial, schedule.links[i].nest);
  }
}

}  // namespace

Pointers OperandsOfLink(const CpuTask& task, const ChainBody& chain, int64_t link) {
  return Pick(OuterArrays(task, chain), chain.links[link].operands);
}

void EmitChain(CpuKernel& kernel, const ChainBody& chain, const ChainSchedule& schedule) {
  std::vector<Dims> temporaries = PackShared(kernel, chain, schedule);
  kernel.AddStep(schedule.tiles.tasks, [&](CpuTask& task) {
    Dims grid = {schedule.tiles.items};
    Values live;
    for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
      const std::optional<Nest>& own = schedule.links[i].grid;
      if (!own) continue;
      LiveBox box(NestEvaluator(task.emitter, *own, OperandsOfLink(task, chain, i), {}));
      grid.clear();
      live.resize(own->axes.size(), task.emitter.Index(0));
      for (int axis = 0; axis < own->axis_count(); ++axis) {
        grid.push_back(own->axes[axis].extent);
        live[axis] = Max(live[axis], box.Extent(axis));
      }
    }
    if (live.empty()) live = {task.emitter.Index(grid[0])};
    Value count = live[0];
    for (size_t axis = 1; axis < live.size(); ++axis) count = count * live[axis];
    ForEachItem(task, schedule.tiles.tasks, count, [&](Value item) {
      Dims strides = RowMajorStrides(grid);
      task.tile = task.emitter.Index(0);
      for (size_t axis = grid.size() - 1; axis > 0; --axis) {
        auto [rest, place] = Divide(item, live[axis]);
        task.tile = task.tile + place * strides[axis];
        item = rest;
      }
      task.tile = task.tile + item * strides[0];
      EmitTile(task, chain, schedule, temporaries);
    });
  });
}

}  // namespace xjitc
