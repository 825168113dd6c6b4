#include "codegen/gpu/kernels/contraction.h"

#include <algorithm>

#include "codegen/gpu/kernels/tile_product.h"

namespace xjitc::gpu {
namespace {

// With so much shared memory each, two blocks fit one SM.
int SharedBudget(const GpuTarget& gpu) { return gpu.is_only_hopper ? 96 << 10 : 64 << 10; }

// Where a block works.
struct Tile {
  Value split;
  Value batch;
  Value first_row;
  Value first_column;
};

// Of a vector of sums: in the product, and among some rows of a tile.
struct Place {
  Value row;
  Value column;
  Value own_row;
  Value own_column;
};

class ProductEmitter : ProductGrid {
 public:
  explicit ProductEmitter(const ProductGrid& grid) : ProductGrid(grid) {}

  void Emit(ThreadBlock& block) const {
    ElementType counter = CounterType(std::max(SumCount(), left.along.size()));
    Value number = Cast(block.number, counter);
    Value tile_row = number / right.tile_count();
    Tile tile{.split = number / TileCount(),
              .batch = tile_row / left.tile_count() % batch.size(),
              .first_row = tile_row % left.tile_count() * left.width,
              .first_column = number % right.tile_count() * right.width};
    NestEvaluator at = block.Evaluator(nest);
    BindSweep(batch, at, tile.batch);
    Finish(block, at, tile, MultiplyPanels(block, at, tile));
    if (!joins_parts) return;
    block.emitter.If(block.IsLastToArrive(number % TileCount(), SplitCount()), [&] {
      StoreRows(block, at, tile, block.emitter.Constant(kU32, 0), left.width,
                [&](const Place& place) {
                  return AddParts(block, SplitCount(), NumberOfSum(tile, place));
                });
    });
  }

  void EmitEpilogue(ThreadBlock& block, int64_t splits) const {
    int lanes = epilogue_lanes;
    block.ForOwnNumber(SumCount() / lanes, [&](Value number) {
      Value sums = AddParts(block, splits, Cast(number, kIndexType) * lanes);
      int64_t vectors_per_row = right.across.size() / lanes;
      Value line = number / vectors_per_row;
      NestEvaluator at = block.Evaluator(nest);
      BindSweep(batch, at, line / left.across.size());
      Value row = line % left.across.size();
      Value column_vector = number % vectors_per_row;
      BindSweep(left.across, at, row);
      BindSweep(right.across, at, column_vector, lanes);
      at.Provide(reduced, sums);
      at.StoreAll(/*inner=*/false);
    });
  }

 private:
  std::vector<TileProduct::Run> MultiplyPanels(ThreadBlock& block, const NestEvaluator& at,
                                               const Tile& tile) const {
    const GpuTarget& gpu = block.emitter.target().gpu;
    bool in_groups = uses_warp_groups && gpu.is_only_hopper;
    std::unique_ptr<TileProduct> product = uses_tensor_cores
                                               ? TensorCoreProduct(block, left, right, in_groups)
                                               : MultiplyAddProduct(block, left, right);
    Value first = SplitCount() == 1 ? block.emitter.Constant(tile.split.type(), 0)
                                    : tile.split * panels_per_split;
    PanelWork work;
    work.fetch = [&](size_t side, Value number, Pointer memory) {
      return PanelTransfer(side == 0 ? left : right, block, at,
                           side == 0 ? tile.first_row : tile.first_column, number * left.depth,
                           memory);
    };
    if (in_groups)
      work.start = [&](Value, const Pointers& memory) { product->Start(memory[0], memory[1]); };
    work.use = [&](Value, const Pointers& memory) { product->Add(memory[0], memory[1]); };
    int fitting = SharedBudget(gpu) / (left.size_bytes() + right.size_bytes());
    ForEachPanel(block, {&left, &right}, std::min(stages, fitting), first,
                 Min(first + panels_per_split, PanelCount()), work);
    return product->Runs();
  }

  // Shares out the vectors in `count` rows of the tile, from `first` on. A thread keeps to one
  // column: `start` is given that, and `visit` then a few vectors at a time.
  void ForEachVector(const ThreadBlock& block, const Tile& tile, Value first, int count,
                     absl::FunctionRef<void(Value column)> start,
                     absl::FunctionRef<void(const std::vector<Place>&)> visit) const {
    Emitter& b = block.emitter;
    int row_threads = right.width / epilogue_lanes;
    int stride = kBlockThreads / row_threads;
    int batch = std::clamp(count / stride, 1, epilogue_batch);
    Value own_column = block.thread % row_threads * epilogue_lanes;
    Value column = tile.first_column + Cast(own_column, tile.first_column.type());
    auto place = [&](Value rows_before) {
      Value own_row = block.thread / row_threads + rows_before;
      return Place{tile.first_row + Cast(first + own_row, column.type()), column, own_row,
                   own_column};
    };
    auto exists = [&](const Place& place) {
      return left.across.size() % left.width == 0 ? b.Constant(kPred, 1)
                                                  : place.row < left.across.size();
    };
    Value has_work = b.Constant(kPred, 1);
    if (right.across.size() % right.width != 0) has_work = column < right.across.size();
    if (count < stride) has_work = has_work & (block.thread < count * row_threads);
    b.If(has_work, [&] {
      start(column);
      b.For(0, b.Constant(kU32, count), batch * stride, [&](Value rows_before) {
        std::vector<Place> places;
        for (int i = 0; i < batch; ++i) places.push_back(place(rows_before + i * stride));
        auto visit_singly = [&] {
          b.For(b.Constant(kU32, batch - 1), [&](Value i) {
            Place one = place(rows_before + i * stride);
            b.If(exists(one), [&] { visit({one}); });
          });
        };
        b.If(exists(places.back()), [&] { visit(places); }, visit_singly);
      });
    });
  }

  // Does the rest of the nest for those vectors.
  void StoreRows(const ThreadBlock& block, NestEvaluator at, const Tile& tile, Value first,
                 int count, absl::FunctionRef<Value(const Place&)> sums) const {
    auto start = [&](Value column) {
      BindSweep(right.across, at, column / epilogue_lanes, epilogue_lanes);
      at.Hoist(nest.order);
    };
    ForEachVector(block, tile, first, count, start, [&](const std::vector<Place>& places) {
      std::vector<NestEvaluator> points(places.size(), at);
      for (size_t i = 0; i < places.size(); ++i) {
        BindSweep(left.across, points[i], places[i].row);
        points[i].Hoist(nest.order);
        points[i].Provide(reduced, sums(places[i]));
      }
      for (NestEvaluator& point : points) point.StoreAll(/*inner=*/false);
    });
  }

  Value NumberOfSum(const Tile& tile, const Place& place) const {
    return (tile.batch * left.across.size() + place.row) * right.across.size() + place.column;
  }

  Value AddParts(const ThreadBlock& block, int64_t splits, Value sum) const {
    auto part = [&](Value split) { return PartAt(block, split, sum).Load(epilogue_lanes); };
    Variable sums(part(block.emitter.Index(0)));
    block.emitter.For(1, splits, 1, [&](Value split) { sums.Set(sums.Get() + part(split)); });
    return sums.Get();
  }

  void Finish(ThreadBlock& block, const NestEvaluator& at, const Tile& tile,
              const std::vector<TileProduct::Run>& runs) const {
    Emitter& b = block.emitter;
    int pitch = right.width + 8;
    int slab_rows = left.width;
    int budget = uses_tensor_cores ? SharedBudget(b.target().gpu) : b.target().gpu.l1_bytes;
    while (slab_rows * pitch * ByteWidth(type()) > budget) slab_rows /= 2;
    int lanes = epilogue_lanes;
    Pointer slab = block.shared.Allocate(type(), slab_rows * pitch);
    b.For(b.Constant(kU32, left.width / slab_rows), [&](Value slab_number) {
      for (const auto& [row, column, sums] : runs) {
        VectorAt(slab, row % slab_rows * pitch + column, sums.lanes())
            .Store(sums, slab_rows == left.width ? Value() : Eq(row / slab_rows, slab_number));
      }
      Barrier(b);
      auto sums = [&](const Place& place) {
        return VectorAt(slab, place.own_row * pitch + place.own_column, lanes).Load(lanes);
      };
      auto store_parts = [&](const std::vector<Place>& places) {
        for (const Place& place : places)
          PartAt(block, tile.split, NumberOfSum(tile, place)).Store(sums(place));
      };
      if (SplitCount() == 1) {
        StoreRows(block, at, tile, slab_number * slab_rows, slab_rows, sums);
      } else {
        ForEachVector(block, tile, slab_number * slab_rows, slab_rows, [](Value) {}, store_parts);
      }
      if (slab_rows < left.width) Barrier(b);
    });
  }

  // The temporary holds [split][batch][row][column].
  Pointer PartAt(const ThreadBlock& block, Value split, Value sum) const {
    Value first = Cast(split, kIndexType) * SumCount();
    return VectorAt(block.temporaries[0].As(type()).Aligned(kVectorBytes),
                    first + Cast(sum, kIndexType), epilogue_lanes);
  }
};

}  // namespace

void EmitProduct(ThreadBlock& block, const ProductGrid& product) {
  ProductEmitter(product).Emit(block);
}

void EmitEpilogue(ThreadBlock& block, const EpilogueGrid& epilogue) {
  ProductEmitter(epilogue.product).EmitEpilogue(block, epilogue.splits);
}

}  // namespace xjitc::gpu
