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

// Runs a nest of a link as steps of the chain's kernel, with some temporaries as further operands.
class LinkKernel final : public CpuKernel {
 public:
  LinkKernel(CpuKernel& kernel, const ChainBody& chain, int64_t link, Dims temporaries)
      : kernel_(kernel),
        chain_(chain),
        link_(chain.links[link]),
        temporaries_(std::move(temporaries)) {}

  int AddTemporary(const Shape& shape) override { return kernel_.AddTemporary(shape); }

  void AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) override {
    kernel_.AddStep(task_count, [&](CpuTask& task) {
      Pointers arrays = OuterArrays(task, chain_);
      CpuTask own = task;
      own.operands = Join(Pick(arrays, link_.operands), Pick(task.temporaries, temporaries_));
      own.results = Pick(arrays, link_.results);
      emit_task(own);
    });
  }

 private:
  CpuKernel& kernel_;
  const ChainBody& chain_;
  const ChainBody::Link& link_;
  Dims temporaries_;
};

class ChainEmitter {
 public:
  ChainEmitter(CpuKernel& kernel, const ChainBody& chain, const ChainSchedule& schedule)
      : kernel_(kernel),
        chain_(chain),
        schedule_(schedule),
        packings_(chain.links.size()),
        parts_(chain.links.size()) {}

  void Emit() {
    PackShared();
    for (const auto& [link, sums] : schedule_.sums) {
      for (const Shape& part : sums.parts) {
        parts_[link].push_back(kernel_.AddTemporary(
            Shape::Array(part.type, {schedule_.items.items, part.element_count()})));
      }
    }
    kernel_.AddStep(schedule_.items.tasks, [&](CpuTask& task) { EmitTask(task); });
    for (const auto& [link, sums] : schedule_.sums) {
      LinkKernel late(kernel_, chain_, link, parts_[link]);
      EmitNest(late, sums.total);
    }
  }

 private:
  using Band = ChainSchedule::Band;

  // Adds a step for each product whose tiles share a packing.
  void PackShared() {
    for (int64_t i = 0; i < std::ssize(chain_.links); ++i) {
      const auto* product = std::get_if<TiledProduct>(&schedule_.bands[0].links[i].nest);
      if (product == nullptr || product->tiles_per_packing == 0) continue;
      packings_[i] = {kernel_.AddTemporary(SharedPackingShape(*product))};
      LinkKernel(kernel_, chain_, i, {})
          .AddItems(product->packings, [&](CpuTask& task, Value item) {
            task.temporaries = Pick(task.temporaries, packings_[i]);
            EmitSharedPacking(task, *product, item);
          });
    }
  }

  void EmitTask(CpuTask& task) {
    Emitter& emitter = task.emitter;
    Pointers slots;
    for (int64_t size_bytes : schedule_.slot_bytes) slots.push_back(task.scratch(kU8, size_bytes));
    const Band& first = schedule_.bands[0];
    if (std::ranges::any_of(first.links, [](const auto& link) { return link.grid.has_value(); }))
      return ForEachLiveTile(task, [&] { EmitTile(task, first, slots, {}); });
    ForEachItem(task, schedule_.items.tasks, emitter.Index(schedule_.items.items), [&](Value item) {
      std::map<int64_t, Pointers> parts = ClearParts(task, item);
      auto emit_item = [&](const Band& band, Value number) {
        task.number = number;
        ForEachItem(task, band.items, emitter.Index(band.tiles.count()), [&](Value tile) {
          task.tile = tile;
          EmitTile(task, band, slots, parts);
        });
      };
      if (schedule_.bands.size() == 1) return emit_item(first, item);
      emitter.If(
          item < first.items, [&] { emit_item(first, item); },
          [&] { emit_item(schedule_.bands[1], item - first.items); });
    });
  }

  // Shares out the tiles that the links' grids need.
  void ForEachLiveTile(CpuTask& task, absl::FunctionRef<void()> emit_tile) {
    Dims grid;
    Values live;
    for (int64_t i = 0; i < std::ssize(chain_.links); ++i) {
      const std::optional<Nest>& own = schedule_.bands[0].links[i].grid;
      if (!own) continue;
      LiveBox box(NestEvaluator(task.emitter, *own, OperandsOfLink(task, chain_, i), {}));
      grid.clear();
      live.resize(own->axes.size(), task.emitter.Index(0));
      for (int axis = 0; axis < own->axis_count(); ++axis) {
        grid.push_back(own->axes[axis].extent);
        live[axis] = Max(live[axis], box.Extent(axis));
      }
    }
    Value count = live[0];
    for (size_t axis = 1; axis < live.size(); ++axis) count = count * live[axis];
    ForEachItem(task, schedule_.items.tasks, count, [&](Value item) {
      Dims strides = RowMajorStrides(grid);
      task.tile = task.emitter.Index(0);
      for (size_t axis = grid.size() - 1; axis > 0; --axis) {
        auto [rest, place] = Divide(item, live[axis]);
        task.tile = task.tile + place * strides[axis];
        item = rest;
      }
      task.tile = task.tile + item * strides[0];
      emit_tile();
    });
  }

  // Gives those of `item`, by link.
  std::map<int64_t, Pointers> ClearParts(const CpuTask& task, Value item) {
    std::map<int64_t, Pointers> parts;
    for (const auto& [link, sums] : schedule_.sums) {
      for (size_t i = 0; i < sums.parts.size(); ++i) {
        const Shape& shape = sums.parts[i];
        Pointer part = task.temporaries[parts_[link][i]] + item * shape.element_count();
        int lanes = kCacheLineBytes / ByteWidth(shape.type);
        task.emitter.For(shape.element_count() / lanes, [&](Value line) {
          (part + line * lanes).Store(task.emitter.Constant(shape.type, 0, lanes));
        });
        parts[link].push_back(part);
      }
    }
    return parts;
  }

  void EmitTile(const CpuTask& task, const Band& band, const Pointers& slots,
                std::map<int64_t, Pointers> parts) {
    const Tiles& tiles = band.tiles;
    auto [run, place] = Divide(task.tile, task.emitter.Index(tiles.per_run));
    Value row = run * tiles.length + place * tiles.height + tiles.first;
    Pointers arrays = OuterArrays(task, chain_);
    for (int64_t i = 0; i < std::ssize(chain_.links); ++i) {
      const ChainBody::Link& link = chain_.links[i];
      for (int64_t array : link.results) {
        const auto& [shape, kind, number] = chain_.arrays[array];
        if (kind != Kind::kInner) continue;
        // The nests address whole arrays, so the pointer is moved back by the rows before the tile.
        int64_t row_bytes = shape.size_bytes() / tiles.rows();
        arrays[array] = (slots[schedule_.slots[array]] + row * -row_bytes).As(shape.type);
      }
      SerialKernel serial({task.emitter, task.number,
                           Join(Join(Pick(arrays, link.operands), parts[i]),
                                Pick(arrays, band.links[i].prefetched)),
                           Join(Pick(arrays, link.results), parts[i]),
                           Pick(task.temporaries, packings_[i]), task.scratch, task.tile});
      EmitNest(serial, band.links[i].nest);
    }
  }

  CpuKernel& kernel_;
  const ChainBody& chain_;
  const ChainSchedule& schedule_;
  // Numbers of temporaries, by link.
  std::vector<Dims> packings_;
  std::vector<Dims> parts_;
};

}  // namespace

Pointers OperandsOfLink(const CpuTask& task, const ChainBody& chain, int64_t link) {
  return Pick(OuterArrays(task, chain), chain.links[link].operands);
}

void EmitChain(CpuKernel& kernel, const ChainBody& chain, const ChainSchedule& schedule) {
  ChainEmitter(kernel, chain, schedule).Emit();
}

}  // namespace xjitc
