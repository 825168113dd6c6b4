#include "passes/fusion/chain_tiles.h"

#include <algorithm>

#include "passes/bodies/match_contraction.h"
#include "passes/bodies/partial_sums.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/common/both_ways.h"
#include "passes/scheduling/cpu/plan_nest.h"

namespace xjitc {
namespace {

constexpr int64_t kMinTiles = 8;
// With as many, threads finish together, and a large machine has work for more of them.
constexpr int64_t kEnoughTiles = 48;
constexpr int64_t kMinTileBytes = 1024;  // In less, the ends of the loops take most of the time.
// A contraction reads its right operand again for each tile, which takes this many rows to repay.
// A batch of them, as in attention, gains more from its chain, and a small operand stays cached.
constexpr int64_t kMinContractionRows = 128;
constexpr int64_t kMinBatchedRows = 64;
constexpr int64_t kMinRowsOfSmallProduct = 48;
// A tile's rows seldom come near the bound of a ranged size. Those that do are no slower for the
// chain, and the others stay in the cache.
constexpr int64_t kBoundOverUsualSize = 4;
// Arrays so large, such as the scores of a long attention, would go through memory. A tile that is
// several times too large for a core's cache at least stays in the shared one.
constexpr int64_t kMinBytesToSpill = 48 << 20;
constexpr int64_t kMaxSpill = 16;
// On a GPU a block takes a tile, which should fill half its shared memory.
constexpr int64_t kMaxGpuTileBytes = 128 << 10;
constexpr int64_t kMaxTiles = 1 << 16;
// With fewer terms in a tile, adding to the sums would cost what is saved.
constexpr int64_t kMinTermsOfLoop = 12;
// A tile of columns is read as one stream for each row, and a prefetcher follows only so many.
constexpr int64_t kMaxStreams = 40;
constexpr int kMaxLinksOfOnePass = 3;
constexpr int64_t kMaxWidthToSumAlone = 128;
constexpr int64_t kMinTermsToSumAlone = 8192;
// Tiles of two heights take twice the code.
constexpr int64_t kMinBytesForTwoHeights = 2 << 20;
// Whole vectors, and whole tiles of a product's registers.
constexpr int64_t kGoodHeights[] = {48, 16, 4, 1};

int64_t PointsBefore(const Nest& nest, int axis) { return nest.PointCount(AxisBit(axis) - 1); }

// Of a tile of a product, which passes over so many bytes whatever its height.
int64_t LeastRows(int64_t fixed_bytes, const CpuTarget& target) {
  return fixed_bytes <= target.l2_bytes / 4 ? kMinRowsOfSmallProduct : kMinContractionRows;
}

int64_t MostTiles(const Nest& nest, const CpuTarget& target, int64_t cut_bytes) {
  NestPlan plan = PlanNest(nest, target, false);
  const Nest& piece = plan.pieces[0];
  if (plan.winograd || plan.panels) return 1;
  if (plan.contraction) {
    const Contraction& product = *plan.contraction;
    int first = std::countr_zero(product.rows | product.columns);
    AxisSet leading_rows = product.rows & (AxisBit(std::countr_zero(product.columns)) - 1);
    int64_t packed_bytes =
        piece.PointCount(piece[product.right].axes) * ByteWidth(piece[product.right].type);
    int64_t least_rows = product.batch != 0 ? kMinBatchedRows : LeastRows(packed_bytes, target);
    int64_t parts = std::min(piece.PointCount(leading_rows) / least_rows, cut_bytes / packed_bytes);
    return PointsBefore(piece, first) * std::max<int64_t>(parts, 1);
  }
  const LoopSchedule& loops = plan.loops[0];
  int axis =
      loops.tile_axis >= 0 ? std::min(loops.tile_axis, loops.vector_axis) : loops.vector_axis;
  if (loops.row_axis >= 0) axis = std::min(axis, loops.row_axis);
  if (axis < 0 || piece.axes[axis].kind != Axis::Kind::kParallel) return INT64_MAX;
  // A tile that is too narrow down the columns of an array would waste the prefetcher.
  AxisSet reduced = piece.AxesOfKind(Axis::Kind::kReduced);
  bool has_long_columns = axis == 0 && piece.Stride(piece.stores[0].address, axis) == 1 &&
                          piece.PointCount(reduced) > kMaxStreams;
  int64_t parts = has_long_columns ? 1 : piece.axes[axis].extent / loops.Step(axis);
  // A map of one number for each row costs next to nothing, however it is cut.
  bool is_slight = reduced == 0 && cut_bytes < kMinChainedBytes;
  return is_slight ? INT64_MAX : PointsBefore(piece, axis) * std::max<int64_t>(parts, 1);
}

// What both ways to cut it have in common.
Demands DemandsOf(const Nest& nest, const KernelRows& rows, const Computation& kernel) {
  Demands demands{.contracts = MatchContraction(nest).has_value(),
                  .has_limits = !nest.limits.empty()};
  std::vector<InstId> parameters = kernel.Parameters();
  Dims read_bytes(parameters.size());  // A gather may need little of its operand.
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad))
    read_bytes[nest[id].number] += nest.PointCount(nest[id].axes) * ByteWidth(nest[id].type);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (rows.operand_rows[i] > 1)
      demands.cut_bytes += std::min(read_bytes[i], kernel[parameters[i]].shape.size_bytes());
  }
  std::vector<Shape> results = kernel.result_shape().Leaves();
  for (size_t i = 0; i < results.size(); ++i) {
    if (rows.result_rows[i] > 0) demands.cut_bytes += results[i].size_bytes();
  }
  return demands;
}

Demands ParallelDemands(const Nest& nest, const KernelRows& rows, const Computation& kernel,
                        const Target& target) {
  if (HasConditions(nest)) return {};
  Demands demands = DemandsOf(nest, rows, kernel);
  if (!target.is_gpu()) {
    demands.most_tiles = MostTiles(nest, target.cpu, demands.cut_bytes);
    if (std::popcount(nest.LimitedAxes()) > 1) demands.cut_bytes /= kBoundOverUsualSize;
  } else if (!demands.contracts) {
    demands.most_tiles = INT64_MAX;
    // A tile's work counts as its size, and its accesses coalesce only if they are whole rows.
    demands.cut_bytes = std::max(demands.cut_bytes, 8 * nest.PointCount(nest.LoopAxes()));
    std::vector<InstId> parameters = kernel.Parameters();
    for (size_t i = 0; i < parameters.size(); ++i) {
      bool is_large = kernel[parameters[i]].shape.size_bytes() >= kMinChainedBytes;
      if (is_large) demands.cuts.Restrict(rows.operand_rows[i]);
    }
  }
  return demands;
}

Demands SummedDemands(const Nest& nest, const KernelRows& rows, const Computation& kernel,
                      const CpuTarget& target) {
  Demands demands = DemandsOf(nest, rows, kernel);
  for (const Shape& part : ShapesOfParts(nest)) demands.sum_bytes += part.size_bytes();
  demands.most_tiles =
      rows.cuts.rows / (demands.contracts ? LeastRows(demands.sum_bytes, target) : kMinTermsOfLoop);
  return demands;
}

bool ShouldSumAlone(const Nest& nest) {
  std::optional<Contraction> product = MatchContraction(nest);
  return product && product->batch == 0 &&
         std::max(nest.PointCount(product->rows), nest.PointCount(product->columns)) <=
             kMaxWidthToSumAlone &&
         nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced)) >= kMinTermsToSumAlone;
}

// The fewest tiles that are small enough, or else the most.
int64_t ChooseGpuTiles(const Demands& demands, const Machine& gpu) {
  int64_t rows = demands.cuts.rows;
  int64_t most_rows = std::max<int64_t>(rows / CeilDiv(demands.cut_bytes, gpu.l1_bytes / 2), 1);
  for (int64_t tile_rows = most_rows; tile_rows > 0; --tile_rows) {
    if (rows % tile_rows != 0 || !demands.cuts.Allow(rows / tile_rows)) continue;
    int64_t tiles = rows / tile_rows;
    return tiles > 1 && demands.cut_bytes / tiles <= kMaxGpuTileBytes ? tiles : 0;
  }
  return 0;
}

// Of one tile. It is over the size of the cache, since results mostly overwrite their operands.
int64_t MostBytes(const Target& target) { return target.cpu.l2_bytes * 9 / 8; }

int64_t WantedBytes(const Demands& demands, const Target& target) {
  if (!demands.contracts) return target.cpu.l1_bytes / 2;
  // A tile's rows are the terms of a sum, whose product gains nothing from more of them.
  return demands.sum_bytes > 0 ? 2 * target.cpu.l1_bytes : MostBytes(target);
}

// They save a way through a far cache, and cost a part of each sum for every task.
bool SumsPay(const Demands& demands, const CpuTarget& target) {
  int64_t parts = std::min<int64_t>(demands.most_tiles, target.most_threads);
  return demands.cut_bytes >= target.l2_bytes / 2 && demands.sum_bytes <= 2 * target.l2_bytes &&
         parts * demands.sum_bytes <= demands.cut_bytes;
}

// The fewest equal tiles that are enough and fit the nearest cache, or else the most.
int64_t ChooseEqualTiles(const Demands& demands, const Target& target) {
  int64_t best = 0;
  for (int64_t tiles = kMinTiles;
       tiles <= std::min({demands.cuts.rows, demands.most_tiles, kMaxTiles}); ++tiles) {
    if (!demands.cuts.Allow(tiles) || (tiles % 2 == 1 && tiles < 4 * kMinTiles)) continue;
    best = tiles;
    if (demands.cut_bytes / tiles <= WantedBytes(demands, target) && tiles >= kEnoughTiles) break;
  }
  return best;
}

// A short chain that sums the long rows of a matrix, first along them and then down the columns,
// does best if a tile leaves room in the nearest cache for the next. Gives 0 for any other chain.
int64_t HeightOfOnePass(const Demands& demands, const CpuTarget& target) {
  constexpr int64_t kStep = 16;  // Whole vectors, where the rows go along the lanes.
  int64_t row_bytes = CeilDiv(demands.cut_bytes, demands.cuts.rows);
  int64_t height =
      std::max((target.l1_bytes / 3 / row_bytes + kStep / 4) / kStep * kStep, kStep / 2);
  bool applies = demands.sum_bytes > 0 && !demands.contracts && !demands.has_limits &&
                 demands.link_count <= kMaxLinksOfOnePass &&
                 PaysToReadOnce(demands.cut_bytes, row_bytes);
  bool fits = height * row_bytes <= target.l1_bytes && 2 * height <= demands.cuts.RunLength();
  return applies && fits ? height : 0;
}

// For about `tiles` of them, or 0 if the runs are too short.
int64_t ChooseHeight(const Demands& demands, int64_t tiles) {
  int64_t height = demands.cuts.rows / tiles;
  int64_t least = CeilDiv(demands.cuts.rows, demands.most_tiles);
  for (int64_t step : kGoodHeights) {
    int64_t rounded = std::max(height / step * step, RoundUp(least, step));
    if (4 * std::abs(rounded - height) <= height && 2 * rounded <= demands.cuts.RunLength())
      return rounded;
  }
  return 0;
}

}  // namespace

void Demands::Add(const Demands& other) {
  cuts.Restrict(other.cuts);
  most_tiles = std::min(most_tiles, other.most_tiles);
  cut_bytes = std::max(cut_bytes, other.cut_bytes);
  sum_bytes += other.sum_bytes;
  ++link_count;
  contracts |= other.contracts;
  has_limits |= other.has_limits;
}

std::optional<LinkFacts> AnalyzeLink(const Module& module, const Computation& kernel,
                                     const Target& target) {
  const std::optional<Nest> nest = NestOfLink(module, kernel);
  if (!nest) return std::nullopt;
  LinkFacts facts{RowsOfLink(*nest, kernel.result_shape().Leaves())};
  facts.parallel = ParallelDemands(*nest, facts.rows.parallel, kernel, target);
  if (facts.rows.summed && !target.is_gpu()) {
    facts.summed = SummedDemands(*nest, *facts.rows.summed, kernel, target.cpu);
    facts.should_sum_alone = ShouldSumAlone(*nest);
  }
  return facts;
}

std::optional<KernelChoices> ChooseTiles(const Demands& demands, const Target& target) {
  if (demands.cut_bytes < kMinChainedBytes || demands.most_tiles <= 1) return std::nullopt;
  if (target.is_gpu()) {
    int64_t tiles = ChooseGpuTiles(demands, target.gpu);
    return tiles > 0 ? std::optional(KernelChoices{.tiles = tiles}) : std::nullopt;
  }
  if (int64_t height = HeightOfOnePass(demands, target.cpu); height > 0)
    return KernelChoices{.height = height};
  if (demands.sum_bytes > 0 && !SumsPay(demands, target.cpu)) return std::nullopt;
  int64_t tiles = ChooseEqualTiles(demands, target);
  KernelChoices choices = {.tiles = tiles};
  int64_t wanted =
      std::min({std::max(CeilDiv(demands.cut_bytes, WantedBytes(demands, target)), kEnoughTiles),
                demands.most_tiles, demands.cuts.rows, kMaxTiles});
  bool are_few = 2 * tiles < wanted &&
                 (tiles < kEnoughTiles / 2 || demands.cut_bytes / tiles > MostBytes(target));
  bool are_tiny = tiles > 4 * wanted && demands.cut_bytes / tiles < kMinTileBytes;
  if (((are_few && demands.cut_bytes >= kMinBytesForTwoHeights) || are_tiny) &&
      wanted >= kMinTiles && !demands.has_limits) {
    if (int64_t height = ChooseHeight(demands, wanted); height > 0) {
      choices = {.height = height};
      tiles = demands.cuts.rows / height;
    }
  }
  bool may_spill = demands.contracts && demands.cut_bytes >= kMinBytesToSpill;
  int64_t most_bytes = MostBytes(target) * (may_spill ? kMaxSpill : 1);
  if (tiles == 0 || demands.cut_bytes / tiles > most_bytes) return std::nullopt;
  return choices;
}

}  // namespace xjitc
