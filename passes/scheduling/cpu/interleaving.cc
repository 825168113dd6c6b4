#include "passes/scheduling/cpu/interleaving.h"

#include "passes/common/cost_model.h"

namespace xjitc {
namespace {

// Copies of a longer body would take too long to compile.
constexpr double kMaxCostToQuadruple = 600;
constexpr double kMaxCostToDouble = 1200;
constexpr double kMinCostToIgnoreFolding = 40;
constexpr int kMinLookupsToOverlap = 3;

// The longest run of loads of which each picks the address of the next, as in a binary search.
int LookupDepth(const Nest& nest) {
  std::vector<int> depths(nest.nodes.size());
  for (NodeId id : nest.order) {
    int& depth = depths[id.index];
    for (NodeId input : nest[id].inputs) depth = std::max(depth, depths[input.index]);
    for (NodeId start : VariablesOf(nest[id].index))
      depth = std::max(depth, depths[start.index] + 1);
  }
  return std::ranges::max(depths);
}

bool HoldsTerms(const Nest& nest, const LoopSchedule& schedule) {
  return nest.axes[schedule.vector_axis].kind == Axis::Kind::kReduced;
}

// The rows of a transposed tile may fall into so few sets of the cache that a line is gone before
// the next tile could take the rest of it.
bool NeedsWholeLines(const Nest& nest, const LoopSchedule& schedule) {
  auto aliases = [&](NodeId id) {
    int64_t row_bytes =
        *nest.Stride(nest[id].index, schedule.vector_axis) * ByteWidth(nest[id].type);
    return row_bytes % (kPageBytes / 4) == 0;
  };
  return nest.AxesOfKind(Axis::Kind::kReduced) == 0 &&
         std::ranges::any_of(schedule.transposed, aliases);
}

int RegistersOfSums(const Nest& nest, const LoopBody& body, const CpuTarget& target,
                    const LoopSchedule& schedule) {
  int count = body.cost <= 4 && !HoldsTerms(nest, schedule) ? 8
              : body.cost <= kMaxCostToQuadruple            ? 4
              : body.cost <= kMaxCostToDouble               ? 2
                                                            : 1;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kReduced)) {
    // LLVM would carry more conditions than a register has bytes one by one.
    if (nest[id].type == kPred) count = std::min(count, body.widest);
  }
  return std::min(count, std::max(1, target.vector_registers / 2 / body.accumulators));
}

int RegistersOfMap(const Nest& nest, const LoopBody& body) {
  auto is_short = [&](const Store& store) { return ByteWidth(nest[store.value].type) == 2; };
  // Two registers are narrowed to 16 bits as cheaply as one.
  bool packs = body.widest == 4 && body.trips >= 64 && std::ranges::any_of(nest.stores, is_short);
  if (body.cost < 24 && !body.has_math) return body.cost <= 6 || packs ? 2 : 1;
  if (body.cost > kMaxCostToQuadruple)
    return body.cost <= kMaxCostToDouble && body.trips >= 64 ? 2 : 1;
  if (body.trips < 8) return 1;
  // Beside a few wide values, the others fill only half of a register.
  bool is_half_empty =
      8 * body.wide_cost <= body.cost && body.trips >= 256 && 2 * body.cost <= kMaxCostToQuadruple;
  return (body.cost >= 60 || body.has_math ? 4 : 2) * (is_half_empty ? 2 : 1);
}

int Registers(const Nest& nest, const LoopBody& body, const CpuTarget& target,
              const LoopSchedule& schedule) {
  if (NeedsWholeLines(nest, schedule))
    return std::max(1, std::min(kCacheLineBytes / body.widest, kMaxTile) / schedule.lanes);
  if (schedule.tile_axis >= 0 && body.cost < kLongBody) return 1;
  int count = body.accumulators > 0 ? RegistersOfSums(nest, body, target, schedule)
                                    : RegistersOfMap(nest, body);
  if (6 * body.gather_cost <= body.cost) return count;
  // Gathers keep the CPU busy by themselves, unless each waits for the one before.
  bool searches = LookupDepth(nest) >= kMinLookupsToOverlap;
  if (nest.axes[schedule.vector_axis].extent < int64_t{32} * schedule.lanes)
    return searches && !target.is_avx512() ? count : 1;
  if (searches) return 4;
  return 3 * body.gather_cost <= body.cost ? std::min(count, 2) : 1;
}

}  // namespace

// Positions and conditions on them are mostly computed in 32 bits.
int LaneBytes(const Node& node) {
  bool is_position = node.kind == Node::Kind::kInRange || node.kind == Node::Kind::kClamp;
  return is_position ? 4 : ByteWidth(node.type);
}

int WidestLane(const Nest& nest, AxisSet axes) {
  int widest = 1;
  for (NodeId id : nest.order) {
    if (nest[id].axes & axes) widest = std::max(widest, LaneBytes(nest[id]));
  }
  for (const Store& store : nest.stores)
    widest = std::max(widest, ByteWidth(nest[store.value].type));
  return widest;
}

bool IsMath(const Nest& nest, const Node& node) {
  return node.kind == Node::Kind::kOp && IsFloat(node.type) &&
         NodeCost(nest, node) >= OpCost(kExp, kF32);
}

void Interleave(const Nest& nest, const LoopBody& body, const CpuTarget& target, int most_lanes,
                LoopSchedule& schedule) {
  int64_t extent = nest.axes[schedule.vector_axis].extent;
  int lanes = most_lanes > 0
                  ? most_lanes
                  : schedule.lanes * LanesWithin(Registers(nest, body, target, schedule));
  // Along the lanes of a sum, every register that is opened must also be folded.
  bool minds_folding =
      HoldsTerms(nest, schedule) && most_lanes == 0 && body.cost < kMinCostToIgnoreFolding;
  int64_t fillable = minds_folding ? std::max<int64_t>(schedule.lanes, extent / 2) : 2 * extent - 1;
  schedule.lanes = std::min(lanes, LanesWithin(fillable));
  if (NeedsWholeLines(nest, schedule))
    schedule.tile =
        std::min({schedule.lanes, kMaxTile, LanesWithin(nest.axes[schedule.tile_axis].extent)});
  schedule.folded_lanes = std::min(schedule.folded_lanes, schedule.lanes);
  schedule.masks_always = target.is_avx512() && body.cost > 24 && schedule.tile_axis < 0 &&
                          extent > schedule.lanes && extent % schedule.lanes != 0;
}

}  // namespace xjitc
