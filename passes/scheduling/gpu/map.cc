#include "passes/scheduling/gpu/map.h"

#include <algorithm>

#include "ir/hlo/queries.h"
#include "passes/scheduling/gpu/accesses.h"

namespace xjitc::gpu {
namespace {

constexpr int kMinTiledExtent = 12;
constexpr int kMaxTiledBytes = 16;  // For each point.

std::optional<TransposeGrid> FindTransposition(const Nest& nest, int store_axis) {
  TransposeGrid found{.store_axis = store_axis};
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
  found.nest = nest;
  return found;
}

Grid VectorGrid(const Nest& nest, const Sweep& sweep, int lanes, int64_t first, int64_t count) {
  return {"map", BlocksFor(count), MapGrid{nest, sweep, lanes, first, count}};
}

bool Overwrites(const Computation& combiner) {
  std::vector<InstId> parameters = combiner.Parameters();
  return ResultsOf(combiner) ==
         std::vector(parameters.begin() + std::ssize(parameters) / 2, parameters.end());
}

}  // namespace

Grid ScheduleMap(const Nest& nest, const Site& site) {
  std::optional<int> store_axis = ContiguousAxis(nest, nest.stores[0].address);
  if (store_axis && !site.is_one_block) {
    if (std::optional<TransposeGrid> turn = FindTransposition(nest, *store_axis)) {
      int64_t block_count = nest.PointCount(turn->OtherAxes()) * turn->TileCount(turn->load_axis) *
                            turn->TileCount(turn->store_axis);
      return {"transpose", block_count, *std::move(turn)};
    }
  }
  Sweep sweep(nest, nest.LoopAxes(), store_axis);
  int lanes = PreferredLanes(nest);
  while (lanes > 1 && sweep.size() / lanes < site.least_threads()) lanes /= 2;
  if (nest.List(nest.LoopAxes()).size() != 1) lanes = sweep.FitLanes(lanes);
  Grid vectors = VectorGrid(nest, sweep, lanes, 0, sweep.size() / lanes);
  int64_t left_over = sweep.size() % lanes;
  if (left_over == 0) return vectors;
  return JoinGrids({vectors, VectorGrid(nest, sweep, 1, sweep.size() - left_over, left_over)});
}

Schedule ScheduleScatter(const Nest& nest, int64_t target_size) {
  using enum ScatterGrid::Stage;
  Schedule schedule;
  bool overwrites = Overwrites(*nest.scatter_combiner);
  int64_t update_count = nest.PointCount(nest.LoopAxes());
  auto add = [&](ScatterGrid::Stage stage) {
    schedule.Add({"scatter", BlocksFor(update_count), ScatterGrid{nest, stage, overwrites}});
  };
  if (!overwrites && nest.stores.size() == 1 && ByteWidth(nest[nest.stores[0].value].type) >= 4) {
    add(kAtomic);
    return schedule;
  }
  schedule.AddTemporary(CounterType(update_count), target_size);
  if (!overwrites) schedule.AddTemporary(CounterType(update_count), update_count);
  for (ScatterGrid::Stage stage : {kClear, kLink, kApply}) add(stage);
  return schedule;
}

Grid JoinGrids(std::vector<Grid> grids) {
  if (grids.size() == 1) return std::move(grids[0]);
  int64_t block_count = 0;
  for (const Grid& grid : grids) block_count += grid.block_count;
  std::string name = std::ranges::max_element(grids, {}, &Grid::block_count)->name;
  return {name, block_count, SideBySide{std::move(grids)}};
}

}  // namespace xjitc::gpu
