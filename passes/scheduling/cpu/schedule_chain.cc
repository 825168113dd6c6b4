#include "passes/scheduling/cpu/schedule_chain.h"

#include <algorithm>
#include <numeric>

#include "passes/bodies/match_contraction.h"
#include "passes/bodies/partial_sums.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/bodies/safe_overwrites.h"
#include "passes/bodies/tiling.h"
#include "passes/common/cost_model.h"
#include "passes/scheduling/cpu/gates.h"
#include "passes/scheduling/cpu/masked_work.h"
#include "passes/scheduling/cpu/schedule_nest.h"

namespace xjitc {
namespace {

using Band = ChainSchedule::Band;
using Kind = ChainBody::Array::Kind;

// With fewer, the way through memory costs more than packing again.
constexpr int64_t kMinTilesPerPacking = 4;
// Keeps the error of a float sum small.
constexpr int64_t kMaxTilesPerPart = 256;
// Clearing the parts and adding them up then takes a few percent of the time.
constexpr double kMinCyclesPerByteOfParts = 8;

// While the slowest link computes, memory can deliver the next tile of each of the chain's operands
// and results that is as large as an array that this link runs along. Gives those arrays.
Dims PrefetchNextTile(const ChainBody& chain, const Tiles& tiles, const CpuTarget& target,
                      NestPlan& plan) {
  const Nest& nest = plan.pieces[0];
  LoopSchedule& loops = plan.loops[0];
  int64_t points = nest.PointCount(nest.LoopAxes());
  auto is_dense = [&](NodeId id) {
    return nest[id].kind == Node::Kind::kLoad && nest.Stride(nest[id].index, 0) == points &&
           loops.vector_axis >= 0 && nest.Stride(nest[id].index, loops.vector_axis) == 1;
  };
  auto load = std::ranges::find_if(nest.order, is_dense);
  if (load == nest.order.end() || loops.tile_axis >= 0) return {};
  Dims arrays = Sequence(0, std::ssize(chain.arrays));
  std::erase_if(arrays, [&](int64_t i) {
    const ChainBody::Array& array = chain.arrays[i];
    return array.kind == Kind::kInner ||
           array.shape.element_count() * tiles.height != points * tiles.rows() ||
           array.shape.size_bytes() <= 2 * target.l2_bytes;
  });
  std::ranges::sort(arrays, {}, [&](int64_t i) {
    return std::pair(chain.arrays[i].kind, chain.arrays[i].number);
  });
  for (int64_t i = 0; i < std::ssize(arrays); ++i) {
    loops.prefetches.push_back(
        {false, std::ssize(nest.operand_sizes) + i, nest[*load].index + points});
  }
  return arrays;
}

// Whether the link's `result` can be written over `array` while it reads that.
bool CanOverwrite(const ChainBody::Link& link, int64_t result, int64_t array) {
  std::set<Overwrite> safe = SafeOverwrites(link.nest);
  for (int64_t i = 0; i < std::ssize(link.operands); ++i) {
    if (link.operands[i] == array && !safe.contains({result, i})) return false;
  }
  return true;
}

void AssignSlots(const ChainBody& chain, ChainSchedule& schedule) {
  Dims last_readers(chain.arrays.size());
  for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
    for (int64_t array : chain.links[i].operands) last_readers[array] = i;
  }
  schedule.slots.assign(chain.arrays.size(), -1);
  const Tiles& tallest = std::ranges::max_element(schedule.bands, {}, [](const Band& band) {
                           return band.tiles.height;
                         })->tiles;
  Dims tenants;  // By slot.
  for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
    const ChainBody::Link& link = chain.links[i];
    for (int64_t result = 0; result < std::ssize(link.results); ++result) {
      int64_t array = link.results[result];
      if (chain.arrays[array].kind != Kind::kInner) continue;
      int64_t size_bytes = chain.arrays[array].shape.size_bytes() / tallest.rows() * tallest.height;
      auto suits = [&](int64_t slot) {
        int64_t last_reader = last_readers[tenants[slot]];
        return schedule.slot_bytes[slot] == size_bytes &&
               (last_reader < i || (last_reader == i && CanOverwrite(link, result, tenants[slot])));
      };
      int64_t slot = 0;
      while (slot < std::ssize(tenants) && !suits(slot)) ++slot;
      if (slot == std::ssize(tenants)) {
        tenants.emplace_back();
        schedule.slot_bytes.push_back(size_bytes);
      }
      tenants[slot] = array;
      schedule.slots[array] = slot;
    }
  }
}

// How many tiles in a row have the same right side.
int64_t TilesPerRightSide(const ChainBody& chain, const ChainBody::Link& link,
                          const TiledProduct& product) {
  const Nest& nest = product.nest;
  int64_t count = nest.axes[0].extent;
  for (NodeId id : nest.Needed({product.contraction.right})) {
    const Node& node = nest[id];
    if (node.kind == Node::Kind::kLoad) {
      int64_t word = node.number - std::ssize(link.operands);
      int64_t array = link.operands[word < 0 ? node.number : nest.word_operands[word]];
      if (chain.arrays[array].kind != Kind::kOperand) return 1;
    }
    for (const IndexExpr::Term& term : node.index.terms()) {
      if (term.atom->numerator == nest.Coordinate(0)) {
        count = std::gcd(count, term.atom->divisor);
      } else if (IndexExpr(term).Stride(0) != 0) {
        return 1;
      }
    }
  }
  return count;
}

void SharePacking(const ChainBody& chain, const ChainBody::Link& link, const CpuSite& site,
                  TiledProduct& product) {
  if (!product.tiling.packs_right || !product.nest.limits.empty()) return;
  int64_t sharers = TilesPerRightSide(chain, link, product);
  if (sharers < kMinTilesPerPacking) return;
  const Nest& nest = product.nest;
  int64_t copies = nest.axes[0].extent / sharers;
  int64_t elements =
      copies * nest.PointCount(nest[product.contraction.right].axes & nest.LoopAxes());
  product.tiles_per_packing = sharers;
  product.packings = site.SpreadOut(copies * product.ColumnBlockCount() * product.terms.count(),
                                    static_cast<double>(elements) / 2);
  product.prefetched_loads.clear();
  product.packs_in_passing = false;
}

// Only the links that write the chain's results decide which tiles are needed.
void FindGrids(const ChainBody& chain, Band& band) {
  std::map<size_t, Nest> grids;
  for (size_t i = 0; i < chain.links.size(); ++i) {
    auto is_inner = [&](int64_t array) { return chain.arrays[array].kind == Kind::kInner; };
    if (std::ranges::all_of(chain.links[i].results, is_inner)) continue;
    if (chain.links[i].nest.limits.empty()) return;
    Nest nest = ChainedNest(chain.links[i].nest);
    nest.stores.clear();
    std::vector<Axis> axes;
    Index corner(nest.axes.size());
    Dims counts = TileGrid(nest, band.tiles.count());
    for (int32_t axis = 0; axis < std::ssize(counts); ++axis) {
      axes.push_back({counts[axis]});
      corner[axis] =
          IndexExpr::Variable(axis, counts[axis]) * (nest.axes[axis].extent / counts[axis]);
    }
    if (axes.empty() || (!grids.empty() && grids.begin()->second.axes != axes)) return;
    // A limit that may rise along an inner axis says nothing about a whole tile.
    std::vector<IndexExpr> limits;
    for (size_t axis = 0; axis < axes.size(); ++axis)
      limits = Join(limits, nest.LimitsOf(static_cast<int>(axis)));
    nest.limits = std::move(limits);
    grids[i] = Reindex(nest, std::move(axes), {corner});
  }
  for (auto& [link, grid] : grids) band.links[link].grid = std::move(grid);
}

Nest NestOfTile(const ChainBody::Link& link, const Tiles& tiles, bool sums) {
  Nest nest = ChainedNest(link.nest);
  if (!sums) return Tile(nest, tiles);
  std::optional<Gate> gate;
  if (std::optional<Contraction> product = MatchContraction(nest))
    gate = GateOfSums(nest, *product);
  // What only the totals read may not have been written yet.
  auto is_load = [&](NodeId id) { return nest[id].kind == Node::Kind::kLoad; };
  if (gate && std::ranges::any_of(nest.Needed({gate->condition}), is_load)) gate.reset();
  return Tile(AddToParts(nest, static_cast<int>(link.results.size()), gate), tiles,
              Axis::Kind::kReduced);
}

// Adds the band of `tiles`, with an item for each.
absl::Status AddBand(const ChainBody& chain, const Tiles& tiles, const std::vector<bool>& sums,
                     const CpuSite& site, ChainSchedule& schedule) {
  CpuSite inside{site.target, /*may_fork=*/false};
  const bool is_first = schedule.bands.empty();
  std::vector<NestPlan> plans;
  for (size_t i = 0; i < chain.links.size(); ++i) {
    Nest nest = NestOfTile(chain.links[i], tiles, sums[i]);
    ASSIGN_OR_RETURN(plans.emplace_back(), is_first
                                               ? PlanAsChosen(nest, *chain.links[i].fusion, inside)
                                               : PlanNest(nest, site.target, inside.may_fork));
    schedule.cycles += plans.back().cycles * static_cast<double>(tiles.count());
  }
  auto cost = [](const NestPlan& plan) { return TotalCost(plan.pieces[0]); };
  size_t slowest = std::ranges::max_element(plans, {}, cost) - plans.begin();

  Band& band = schedule.bands.emplace_back(tiles, tiles.count());
  for (size_t i = 0; i < plans.size(); ++i) {
    for (LoopSchedule& loops : plans[i].loops) loops.prefetches.clear();
    Dims prefetched;
    if (is_first && i == slowest && !plans[i].loops.empty())
      prefetched = PrefetchNextTile(chain, tiles, site.target, plans[i]);
    band.links.push_back({CompletePlan(std::move(plans[i]), inside), std::move(prefetched)});
    if (auto* product = std::get_if<TiledProduct>(&band.links[i].nest);
        product && is_first && !sums[i])
      SharePacking(chain, chain.links[i], site, *product);
  }
  SkipMaskedWork(band.links);
  return absl::OkStatus();
}

// Joins tiles into items that have parts of their own. Their number decides how the sums round, so
// it does not follow the threads.
void ChooseParts(const CpuSite& site, ChainSchedule& schedule) {
  double bytes = 0;
  for (const auto& [link, sums] : schedule.sums) {
    for (const Shape& part : sums.parts) bytes += static_cast<double>(part.size_bytes());
  }
  auto affordable = static_cast<int64_t>(schedule.cycles / (kMinCyclesPerByteOfParts * bytes));
  int64_t wanted =
      std::min(site.TaskBudget(schedule.cycles), FloorPowerOfTwo(std::max<int64_t>(affordable, 2)));
  for (Band& band : schedule.bands) {
    const Tiles& tiles = band.tiles;
    int64_t share = CeilDiv(wanted * tiles.per_run * tiles.height, tiles.length);
    band.items = std::clamp(share, CeilDiv(tiles.count(), kMaxTilesPerPart), tiles.count());
  }
}

}  // namespace

absl::StatusOr<ChainSchedule> ScheduleChain(const ChainBody& chain, const ChainTiles& tiles,
                                            const CpuSite& site) {
  ChainSchedule schedule;
  for (const Tiles& band : tiles.bands)
    RETURN_IF_ERROR(AddBand(chain, band, tiles.sums, site, schedule));
  for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
    if (tiles.sums[i]) schedule.sums[i].parts = ShapesOfParts(chain.links[i].nest);
  }
  if (!schedule.sums.empty()) ChooseParts(site, schedule);
  int64_t items = 0;
  for (const Band& band : schedule.bands) items += band.items;
  schedule.items = site.SpreadOut(items, schedule.cycles);
  for (auto& [link, sums] : schedule.sums) {
    Nest total = TotalOfParts(ChainedNest(chain.links[link].nest), items);
    sums.total = CompletePlan(PlanNest(total, site.target, site.may_fork), site);
  }
  AssignSlots(chain, schedule);
  if (tiles.bands[0].length == 1) FindGrids(chain, schedule.bands[0]);
  return schedule;
}

}  // namespace xjitc
