#include "codegen/gpu/kernels/map.h"

namespace xjitc::gpu {

void EmitMap(ThreadBlock& block, const MapGrid& map) {
  block.ForOwnNumber(map.count, [&](Value number) {
    NestEvaluator point = block.Evaluator(map.nest);
    BindSweep(map.sweep, point, Cast(number, CounterType(map.first + map.count)) + map.first,
              map.lanes);
    point.StoreAll(/*inner=*/false);
  });
}

void EmitTranspose(ThreadBlock& block, const TransposeGrid& turn) {
  constexpr int kTile = TransposeGrid::kTile;
  constexpr int kTilePitch = kTile + 1;  // Puts the elements of a column in different banks.
  const Nest& nest = turn.nest;
  Emitter& b = block.emitter;
  Value tile_row = block.number / turn.TileCount(turn.store_axis);
  Value first_stored = block.number % turn.TileCount(turn.store_axis) * kTile;
  Value first_loaded = tile_row % turn.TileCount(turn.load_axis) * kTile;
  NestEvaluator outer = block.Evaluator(nest);
  BindSweep({nest, turn.OtherAxes()}, outer, tile_row / turn.TileCount(turn.load_axis));
  Pointers tiles;
  for (NodeId id : turn.loads) {
    tiles.push_back(block.shared.Allocate(nest[id].type, kTile * kTilePitch));
  }
  // Runs `body` at the point that lies `stored` and `loaded` into the tile, if there is one.
  auto at = [&](Value stored, Value loaded, absl::FunctionRef<void(NestEvaluator&, Value)> body) {
    NestEvaluator point = outer;
    Value inside = b.Constant(kPred, 1);
    auto bind = [&](int axis, Value coordinate) {
      int64_t extent = nest.axes[axis].extent;
      if (extent % kTile != 0) inside = inside & (coordinate < extent);
      point.Bind(axis, Cast(coordinate, kIndexType));
    };
    bind(turn.store_axis, first_stored + stored);
    bind(turn.load_axis, first_loaded + loaded);
    b.If(inside, [&] { body(point, stored * kTilePitch + loaded); });
  };
  block.ForEach(kTile * kTile, [&](Value i) {
    Value stored = i / kTile;
    at(stored, i % kTile, [&](NestEvaluator& point, Value slot) {
      for (size_t k = 0; k < tiles.size(); ++k) (tiles[k] + slot).Store(point.Get(turn.loads[k]));
    });
  });
  Barrier(b);
  block.ForEach(kTile * kTile, [&](Value i) {
    Value stored = i % kTile;
    at(stored, i / kTile, [&](NestEvaluator& point, Value slot) {
      for (size_t k = 0; k < tiles.size(); ++k) {
        point.Provide(turn.loads[k], (tiles[k] + slot).Load());
      }
      point.StoreAll(/*inner=*/false);
    });
  });
}

}  // namespace xjitc::gpu
