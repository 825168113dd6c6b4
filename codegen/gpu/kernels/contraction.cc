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
    block.shared.Scope([&] { MultiplyPanels(block, at, tile, *product); });
    Finish(block, at, tile, product->Runs());
  }

  void EmitEpilogue(ThreadBlock& block, int64_t splits) const {
    int lanes = epilogue_lanes;
    block.ForOwnNumber(SumCount() / lanes, [&](Value number) {
      Variable sums(block.emitter.Constant(type(), 0, lanes));
      block.emitter.For(splits, [&](Value split) {
        Value part = PartAt(block, split, Cast(number, kIndexType) * lanes).Load(lanes);
        sums.Set(sums.Get() + part);
      });
      int64_t vectors_per_row = right.across.size() / lanes;
      Value line = number / vectors_per_row;
      NestEvaluator at = block.Evaluator(nest);
      BindSweep(batch, at, line / left.across.size());
      Value row = line % left.across.size();
      Value column_vector = number % vectors_per_row;
      StoreResults(at, row, column_vector, sums.Get());
    });
  }

 private:
  // Each panel has two buffers, so one barrier a round keeps writers apart from readers.
  void MultiplyPanels(ThreadBlock& block, const NestEvaluator& at, const Tile& tile,
                      TileProduct& product) const {
    Emitter& b = block.emitter;
    Pointer lefts = block.shared.Allocate(left.type, 2 * left.size());
    Pointer rights = block.shared.Allocate(right.type, 2 * right.size());
    Value first =
        SplitCount() == 1 ? b.Constant(tile.split.type(), 0) : tile.split * panels_per_split;
    Value end = Min(first + panels_per_split, PanelCount());
    auto buffer = [&](Pointer both, const Panel& panel, Value number) {
      return (both + number % 2 * panel.size()).Aligned(kVectorBytes);
    };
    // Round i fetches panels i while it multiplies the ones before.
    b.For(first, end + 1, 1, [&](Value round) {
      std::vector<Variable> shares[2];
      const Panel* panels[] = {&left, &right};
      const Value first_rows[] = {tile.first_row, tile.first_column};
      b.If(round < end, [&] {
        for (int side = 0; side < 2; ++side) {
          for (Value vector :
               FetchPanel(*panels[side], block, at, first_rows[side], round * left.depth)) {
            shares[side].emplace_back(vector);
          }
        }
      });
      b.If(round > first, [&] {
        Pointer earlier_left = buffer(lefts, left, round - 1);
        product.Add(earlier_left, buffer(rights, right, round - 1));
      });
      b.If(round < end, [&] {
        for (int side = 0; side < 2; ++side) {
          Values share;
          for (const Variable& vector : shares[side]) share.push_back(vector.Get());
          StashPanel(*panels[side], block, share,
                     buffer(side == 0 ? lefts : rights, *panels[side], round));
        }
      });
      Barrier(b);
    });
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
      block.ForEach(slab_rows * right.width / lanes, [&](Value i) {
        Value slab_row = i / (right.width / lanes);
        Value slab_column = i % (right.width / lanes) * lanes;
        Value row =
            tile.first_row + Cast(slab_number * slab_rows + slab_row, tile.first_row.type());
        Value column = tile.first_column + Cast(slab_column, row.type());
        Value is_row = row < left.across.size();
        b.If(is_row & (column < right.across.size()), [&] {
          Value sums = VectorAt(slab, slab_row * pitch + slab_column, lanes).Load(lanes);
          if (SplitCount() == 1) return StoreResults(at, row, column / lanes, sums);
          Value line = tile.batch * left.across.size() + row;
          PartAt(block, tile.split, line * right.across.size() + column).Store(sums);
        });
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
