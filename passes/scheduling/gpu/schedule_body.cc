#include "passes/scheduling/gpu/schedule_body.h"

#include <bit>

#include "ir/support/overloaded.h"
#include "passes/bodies/match_contraction.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/bodies/tiling.h"
#include "passes/scheduling/gpu/accesses.h"
#include "passes/scheduling/gpu/attention.h"
#include "passes/scheduling/gpu/lines.h"
#include "passes/scheduling/gpu/map.h"
#include "passes/scheduling/gpu/product.h"
#include "passes/scheduling/gpu/reduce.h"

namespace xjitc::gpu {
namespace {

// A product with a side this short is bound by reading the other factor, and is a reduction.
constexpr int64_t kMaxSkinnySide = 4;

// Up to this size, one thread's loops are written out, so that their arrays can stay in registers.
constexpr int64_t kMaxUnrolledNodes = 2000;

constexpr size_t kMaxNodesOfCopy = 24;
constexpr int64_t kSectorBytes = 32;

Schedule LaunchOnce(Grid grid) {
  Schedule schedule;
  schedule.Add(std::move(grid));
  return schedule;
}

// Pieces that shared a sector of memory would each write it by halves.
std::vector<Nest> PiecesOfMap(const Nest& nest) {
  std::vector<Nest> pieces = SplitIntoPieces(nest);
  const Store& store = nest.stores[0];
  std::optional<int> axis = ContiguousAxis(nest, store.address);
  bool share_sectors = pieces.size() > 1 && axis && nest.order.size() <= kMaxNodesOfCopy &&
                       nest.axes[*axis].extent * ByteWidth(nest[store.value].type) <= kSectorBytes;
  return share_sectors ? std::vector{nest} : pieces;
}

// `nest` is normalized, and no scatter.
Schedule ScheduleNest(const Nest& nest, const Site& site) {
  if (nest.AxesOfKind(Axis::Kind::kReduced) == 0) {
    std::vector<Grid> grids;
    for (const Nest& piece : PiecesOfMap(nest)) grids.push_back(ScheduleMap(piece, site));
    return LaunchOnce(JoinGrids(std::move(grids)));
  }
  std::optional<Contraction> product = MatchContraction(nest);
  if (!product || site.is_one_block) return ScheduleReduce(nest, site);
  AxisSet shorter = std::min(product->rows, product->columns, [&](AxisSet a, AxisSet b) {
    return nest.PointCount(a) < nest.PointCount(b);
  });
  if (nest.PointCount(shorter) > kMaxSkinnySide) return ScheduleProduct(nest, *product, site);
  // One thread takes all of the short side, so that the long one is read once.
  return ScheduleReduce(Normalize(Unroll(nest, std::countr_zero(shorter))), site);
}

Schedule ScheduleAnyNest(const Nest& nest, const Shape& result, const Site& site) {
  if (nest.stores.empty()) return {};  // A scatter whose updates all lie outside.
  if (!nest.scatter_combiner) return ScheduleNest(nest, site);
  if (nest.AxesOfKind(Axis::Kind::kUpdates) == 0 || nest.has_unique_targets) {
    return LaunchOnce(ScheduleMap(nest, site));
  }
  return ScheduleScatter(nest, result.element_count());
}

// What passes between the links stays in shared memory, as far as that goes.
Schedule ScheduleChain(const ChainBody& chain, int64_t tiles, const Site& site) {
  if (std::optional<Grid> attention = ScheduleAttention(chain, site))
    return LaunchOnce(*std::move(attention));
  Schedule schedule;
  ChainGrid grid{.homes = Dims(chain.arrays.size(), ChainGrid::kShared), .tiles = tiles};
  int64_t room = site.shared_bytes() - kMaxReduceSharedBytes;
  for (size_t i = 0; i < chain.arrays.size(); ++i) {
    const auto& [shape, kind, number] = chain.arrays[i];
    if (kind != ChainBody::Array::Kind::kInner) continue;
    if (int64_t tile_bytes = RoundUp(shape.size_bytes() / tiles, kVectorBytes);
        tile_bytes <= room) {
      room -= tile_bytes;
    } else {
      grid.homes[i] = schedule.AddTemporary(shape.type, shape.element_count());
    }
  }
  for (const ChainBody::Link& link : chain.links) {
    grid.links.push_back(
        ScheduleNest(Tile(ChainedNest(link.nest), {tiles}), {site.gpu, /*is_one_block=*/true}));
  }
  schedule.Add({"rows", tiles, std::move(grid)});
  return schedule;
}

}  // namespace

Schedule ScheduleInThread(const Nest& nest) {
  ThreadGrid thread;
  for (Nest& piece : SplitIntoPieces(nest)) {
    int64_t size = piece.PointCount(piece.LoopAxes()) * std::ssize(piece.order);
    if (!piece.stores.empty())
      thread.pieces.push_back(
          {.nest = std::move(piece), .in_registers = size <= kMaxUnrolledNodes});
  }
  return LaunchOnce({"thread", 1, std::move(thread)});
}

Schedule ScheduleBody(const Body& body, int64_t tiles, const Site& site) {
  return Switch(
      body.work,
      [&](const Nest& nest) { return ScheduleAnyNest(Normalize(nest), body.results[0], site); },
      [&](const ChainBody& chain) { return ScheduleChain(chain, tiles, site); },
      [&](const SortBody& sort) { return ScheduleSort(sort, site); },
      [&](const TopKBody& top_k) { return ScheduleTopK(top_k, site); },
      [&](const ScanBody& scan) { return ScheduleScan(scan, site); },
      [&](const FftBody& fft) { return LaunchOnce(ScheduleFft(fft, site)); });
}

}  // namespace xjitc::gpu
