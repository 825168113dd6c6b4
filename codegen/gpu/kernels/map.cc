#include "codegen/gpu/kernels/map.h"

#include "codegen/gpu/kernels/sweep.h"

namespace xjitc::gpu {
namespace {

constexpr int kTile = kWarpThreads;
constexpr int kTilePitch = kTile + 1;  // Puts the elements of a column in different banks.
constexpr int kMinTiledExtent = 12;
constexpr int kMaxTiledBytes = 16;  // For each point.

// Loads that run along `load_axis`, while the stores run along `store_axis`.
struct Transposition {
  int store_axis = 0;
  int load_axis = 0;
  std::vector<NodeId> loads;
};

std::optional<Transposition> FindTransposition(const Nest& nest, int store_axis) {
  Transposition found{.store_axis = store_axis};
  int size_bytes = 0;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    const Node& load = nest[id];
    std::optional<int> axis = ContiguousAxis(nest, load.index);
    if (!axis || nest.axes[*axis].extent < kMinTiledExtent ||
        std::abs(nest.Stride(load.index, store_axis).value_or(0)) < kMinTiledExtent ||
        (!found.loads.empty() && axis != found.load_axis)) {
      continue;
    }
    size_bytes += ByteWidth(load.type);
    if (size_bytes > kMaxTiledBytes) break;
    found.load_axis = *axis;
    found.loads.push_back(id);
  }
  if (found.loads.empty() || nest.axes[store_axis].extent < kMinTiledExtent) return std::nullopt;
  return found;
}

int64_t TileCount(const Nest& nest, int axis) { return CeilDiv(nest.axes[axis].extent, kTile); }

AxisSet OtherAxes(const Nest& nest, const Transposition& turn) {
  return nest.LoopAxes() & ~AxisBit(turn.store_axis) & ~AxisBit(turn.load_axis);
}

void EmitTransposingBlock(ThreadBlock& block, const Nest& nest, const Transposition& turn) {
  Emitter& b = block.emitter;
  Value tile_row = block.number / TileCount(nest, turn.store_axis);
  Value first_stored = block.number % TileCount(nest, turn.store_axis) * kTile;
  Value first_loaded = tile_row % TileCount(nest, turn.load_axis) * kTile;
  NestEvaluator outer = block.Evaluator(nest);
  Sweep(nest, OtherAxes(nest, turn)).Bind(outer, tile_row / TileCount(nest, turn.load_axis));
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

// Vectors `first` to `first` + `count` - 1 of the sweep.
Grid VectorGrid(const Nest& nest, const Sweep& sweep, int lanes, int64_t first, int64_t count) {
  return ThreadPerNumber("map", count, [=](ThreadBlock& block, Value number) {
    NestEvaluator point = block.Evaluator(nest);
    sweep.Bind(point, Cast(number, CounterType(first + count)) + first, lanes);
    point.StoreAll(/*inner=*/false);
  });
}

}  // namespace

Grid MapGrid(const Nest& nest, const Machine& machine) {
  std::optional<int> store_axis = ContiguousAxis(nest, nest.stores[0].address);
  if (store_axis && !machine.is_one_block()) {
    if (std::optional<Transposition> turn = FindTransposition(nest, *store_axis)) {
      int64_t block_count = nest.PointCount(OtherAxes(nest, *turn)) *
                            TileCount(nest, turn->load_axis) * TileCount(nest, turn->store_axis);
      return {"transpose", block_count,
              [=](ThreadBlock& block) { EmitTransposingBlock(block, nest, *turn); }};
    }
  }
  Sweep sweep(nest, nest.LoopAxes(), store_axis);
  // A small kernel is better off with more threads.
  int64_t min_threads = std::max<int64_t>(machine.threads / 16, kBlockThreads);
  int lanes = PreferredLanes(nest);
  while (lanes > 1 && sweep.size() / lanes < min_threads) lanes /= 2;
  if (nest.List(nest.LoopAxes()).size() != 1) lanes = sweep.FitLanes(lanes);
  Grid vectors = VectorGrid(nest, sweep, lanes, 0, sweep.size() / lanes);
  int64_t left_over = sweep.size() % lanes;
  if (left_over == 0) return vectors;
  return SideBySide({vectors, VectorGrid(nest, sweep, 1, sweep.size() - left_over, left_over)});
}

}  // namespace xjitc::gpu
