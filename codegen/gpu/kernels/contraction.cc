#include "codegen/gpu/kernels/contraction.h"

#include <algorithm>

#include "codegen/gpu/kernels/tile_product.h"

namespace xjitc::gpu {
namespace {

constexpr int kMaxSlabRows = 64;  // So many rows of a tile fit in shared memory.

// Where a block works.
struct Tile {
  Value split;
  Value batch;
  Value first_row;
  Value first_column;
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
    std::unique_ptr<TileProduct> product = uses_tensor_cores
                                               ? TensorCoreProduct(block, left, right)
                                               : MultiplyAddProduct(block, left, right);
    MultiplyPanels(block, at, tile, *product);
    Finish(block, at, tile, product->Runs());
    if (!joins_parts) return;
    block.emitter.If(block.IsLastToArrive(number % TileCount(), SplitCount()), [&] {
      ForEachVector(block, tile, block.emitter.Constant(kU32, 0), left.width,
                    [&](Value row, Value column, Value, Value) {
                      StoreResults(at, row, column / epilogue_lanes,
                                   AddParts(block, SplitCount(), NumberOfSum(tile, row, column)));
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
      StoreResults(at, row, column_vector, sums);
    });
  }

 private:
  void MultiplyPanels(ThreadBlock& block, const NestEvaluator& at, const Tile& tile,
                      TileProduct& product) const {
    Value first = SplitCount() == 1 ? block.emitter.Constant(tile.split.type(), 0)
                                    : tile.split * panels_per_split;
    auto start = [&](size_t side, Value number, Pointer memory) {
      return PanelTransfer(side == 0 ? left : right, block, at,
                           side == 0 ? tile.first_row : tile.first_column, number * left.depth,
                           memory);
    };
    ForEachPanel(block, {&left, &right}, stages, first, Min(first + panels_per_split, PanelCount()),
                 start, [&](Value, const Pointers& memory) { product.Add(memory[0], memory[1]); });
  }

  // Runs `visit` on each vector of sums that the product has in `count` rows of the tile, from
  // `first` on. It is also given the vector's place among those rows.
  void ForEachVector(
      const ThreadBlock& block, const Tile& tile, Value first, int count,
      absl::FunctionRef<void(Value row, Value column, Value own_row, Value own_column)> visit)
      const {
    block.ForEach(count * right.width / epilogue_lanes, [&](Value i) {
      Value own_row = i / (right.width / epilogue_lanes);
      Value own_column = i % (right.width / epilogue_lanes) * epilogue_lanes;
      Value row = tile.first_row + Cast(first + own_row, tile.first_row.type());
      Value column = tile.first_column + Cast(own_column, row.type());
      Value is_row = row < left.across.size();
      block.emitter.If(is_row & (column < right.across.size()),
                       [&] { visit(row, column, own_row, own_column); });
    });
  }

  Value NumberOfSum(const Tile& tile, Value row, Value column) const {
    return (tile.batch * left.across.size() + row) * right.across.size() + column;
  }

  Value AddParts(const ThreadBlock& block, int64_t splits, Value sum) const {
    Variable sums(block.emitter.Constant(type(), 0, epilogue_lanes));
    block.emitter.For(splits, [&](Value split) {
      Value part = PartAt(block, split, sum).Load(epilogue_lanes);
      sums.Set(sums.Get() + part);
    });
    return sums.Get();
  }

  void Finish(ThreadBlock& block, const NestEvaluator& at, const Tile& tile,
              const std::vector<TileProduct::Run>& runs) const {
    Emitter& b = block.emitter;
    int slab_rows = std::min(left.width, kMaxSlabRows);
    int pitch = right.width + 8;
    int lanes = epilogue_lanes;
    Pointer slab = block.shared.Allocate(type(), slab_rows * pitch);
    b.For(b.Constant(kU32, left.width / slab_rows), [&](Value slab_number) {
      for (const auto& [row, column, sums] : runs) {
        VectorAt(slab, row % slab_rows * pitch + column, sums.lanes())
            .Store(sums, slab_rows == left.width ? Value() : Eq(row / slab_rows, slab_number));
      }
      Barrier(b);
      ForEachVector(block, tile, slab_number * slab_rows, slab_rows,
                    [&](Value row, Value column, Value slab_row, Value slab_column) {
                      Value sums =
                          VectorAt(slab, slab_row * pitch + slab_column, lanes).Load(lanes);
                      if (SplitCount() == 1) return StoreResults(at, row, column / lanes, sums);
                      PartAt(block, tile.split, NumberOfSum(tile, row, column)).Store(sums);
                    });
      if (slab_rows < left.width) Barrier(b);
    });
  }

  void StoreResults(NestEvaluator at, Value row, Value column_vector, Value sums) const {
    BindSweep(left.across, at, row);
    BindSweep(right.across, at, column_vector, sums.lanes());
    at.Provide(reduced, sums);
    at.StoreAll(/*inner=*/false);
  }

  // The temporary holds [split][batch][row][column].
  Pointer PartAt(const ThreadBlock& block, Value split, Value sum) const {
    Value first = Cast(split, kIndexType) * SumCount();
    return VectorAt(block.temporaries[0], first + Cast(sum, kIndexType), epilogue_lanes);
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
