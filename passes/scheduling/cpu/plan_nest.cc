#include "passes/scheduling/cpu/plan_nest.h"

#include <set>

#include "ir/rewrite/ops.h"
#include "passes/bodies/group_terms.h"
#include "passes/bodies/nest_limits.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/scheduling/cpu/runs_of_pixels.h"

namespace xjitc {
namespace {

// The estimates are rough, so the side along which the results lie keeps the lanes in a close call.
constexpr double kSwapPenalty = 1.1;
constexpr int64_t kMinInnerTerms = 7;
constexpr int64_t kMaxSharers = 5;
constexpr double kMinCyclesToShareLoads = 1000;
// The same for sums that fill one register, and so wait for themselves.
constexpr int64_t kMaxOverlapped = 7;
constexpr double kMinCyclesToOverlap = 150;
constexpr double kMinCyclesToCutAgain = 10'000;
constexpr size_t kMaxNodesToShareLoads = 24;
constexpr size_t kMaxNodesToUnrollChannels = 24;
constexpr int64_t kMaxMaskedRow = 8;
constexpr double kMinCyclesToMask = 100;
constexpr int64_t kInterleavedRuns = 4;
constexpr int64_t kMinUpdatesToInterleave = 256;

// The types in which an instruction of `target` takes a word of each side's factors, if one does.
std::optional<WordFactors> FindWordFactors(const Nest& nest, const Contraction& contraction,
                                           const CpuTarget& target) {
  WordFactors own = {FactorType(nest, contraction.left), FactorType(nest, contraction.right)};
  auto fills_words = [&](ElementType type) {
    int64_t bytes = nest.axes.back().extent * ByteWidth(type);
    return bytes % 4 == 0 && bytes > 4;
  };
  auto fits_s16 = [](ElementType type) { return type == kS16 || type == kS8 || type == kU8; };
  if (nest.LimitedAxes() & nest.AxesOfKind(Axis::Kind::kReduced)) return std::nullopt;
  ElementType sum = nest[contraction.reduced].type;
  bool has_dot = sum == kF32 ? target.has_bf16_dot && own.left == kBF16 && own.right == kBF16
                             : sum == kS32 && target.has_int8_dot && own.right == kS8 &&
                                   (own.left == kS8 || own.left == kU8);
  if (has_dot && fills_words(own.left)) return own;
  if (sum == kS32 && target.architecture == Architecture::kX86 && fits_s16(own.left) &&
      fits_s16(own.right) && fills_words(kS16)) {
    return WordFactors{kS16, kS16};
  }
  return std::nullopt;
}

// Several results of a short reduction at once, where that lets them share the loads of its loop.
void ShareLoads(Nest& piece, LoopSchedule& schedule, const CpuTarget& target) {
  if (schedule.vector_axis < 0 || schedule.tile_axis >= 0 || schedule.result_axis >= 0 ||
      schedule.sweeps || !piece.limits.empty() || piece.order.size() > kMaxNodesToShareLoads) {
    return;
  }
  auto registers = [&](const Nest& nest) {
    int64_t count = 0;
    for (NodeId id : nest.NodesOfKind(Node::Kind::kReduced))
      count += CeilDiv(int64_t{schedule.lanes} * ByteWidth(nest[id].type), target.vector_bytes);
    return count;
  };
  AxisSet reduced = piece.AxesOfKind(Axis::Kind::kReduced);
  for (int axis = piece.axis_count() - 1; axis >= 0 && registers(piece) > 0; --axis) {
    bool waits = registers(piece) == 1 && !(reduced & AxisBit(schedule.vector_axis));
    if (schedule.cycles < (waits ? kMinCyclesToOverlap : kMinCyclesToShareLoads)) continue;
    auto is_shared = [&](NodeId id) {
      AxisSet axes = piece[id].axes;
      return (axes & reduced) && (axes & AxisBit(schedule.vector_axis)) && !(axes & AxisBit(axis));
    };
    if (piece.axes[axis].kind != Axis::Kind::kParallel ||
        std::ranges::none_of(piece.order, is_shared))
      continue;
    int64_t count = std::min(waits ? kMaxOverlapped : kMaxSharers,
                             target.vector_registers * 5 / 8 / registers(piece));
    while (count > 1 && piece.axes[axis].extent % count != 0) --count;
    if (count <= 1) continue;
    Nest unrolled = UnrollRuns(piece, axis, count);
    LoopSchedule loops = ScheduleLoops(unrolled, target, schedule.lanes);
    int gone = piece.axis_count() - unrolled.axis_count();
    if (loops.lanes != schedule.lanes || loops.cycles > schedule.cycles ||
        loops.vector_axis != schedule.vector_axis - (axis < schedule.vector_axis ? gone : 0)) {
      continue;
    }
    piece = std::move(unrolled);
    schedule = std::move(loops);
    reduced = piece.AxesOfKind(Axis::Kind::kReduced);
  }
}

NestPlan PlanPieces(std::vector<Nest> pieces, const CpuTarget& target,
                    const KernelChoices& choices) {
  NestPlan plan{.pieces = std::move(pieces)};
  for (Nest& piece : plan.pieces) {
    int lanes = plan.loops.size() < choices.lanes.size() ? choices.lanes[plan.loops.size()] : 0;
    LoopSchedule& schedule = plan.loops.emplace_back(ScheduleLoops(piece, target, lanes));
    ShareLoads(piece, schedule, target);
    plan.cycles += schedule.cycles;
  }
  return plan;
}

// With its channels written out, a map can fill its lanes with pixels instead.
bool IsWorthUnrollingChannels(const Nest& nest, const NestPlan& plan) {
  return nest.axis_count() > 1 && nest.axes.back().kind == Axis::Kind::kParallel &&
         nest.axes.back().extent <= kMaxInterleave && !nest.scatter_combiner &&
         nest.order.size() <= kMaxNodesToUnrollChannels && nest.limits.empty() &&
         plan.cycles >= kMinCyclesToCutAgain;
}

// The parts of a short row may do better in one vector, under masks, than each in a column.
bool IsWorthMasking(const Nest& nest, const NestPlan& plan) {
  return nest.axis_count() > 1 && nest.axes.back().extent <= kMaxMaskedRow && HasConditions(nest) &&
         plan.cycles >= kMinCyclesToMask;
}

// An update waits for the last one to the same place, so sorted indices make one long chain. Taking
// turns among runs that lie far apart makes several.
bool IsWorthInterleaving(const Nest& nest) {
  return nest.scatter_combiner && MatchCombiner(*nest.scatter_combiner) &&
         !nest.has_unique_targets && nest.axis_count() == 1 &&
         nest.axes[0].kind == Axis::Kind::kUpdates &&
         nest.axes[0].extent >= kMinUpdatesToInterleave && nest.limits.empty() &&
         !HasConditions(nest);
}

// `whole` is `nest`, normalized. Lanes that are asked for pick the way to cut that they fit.
NestPlan PlanLoops(const Nest& nest, const Nest& whole, const CpuTarget& target,
                   const KernelChoices& choices) {
  if (IsWorthInterleaving(whole))
    return PlanPieces(InterleaveUpdates(whole, kInterleavedRuns), target, choices);
  if (std::optional<NestPlan> runs = PlanRunsOfPixels(whole, target, choices)) return *runs;
  NestPlan plan = PlanPieces(SplitIntoPieces(whole), target, choices);
  auto consider = [&](std::vector<Nest> pieces) {
    NestPlan other = PlanPieces(std::move(pieces), target, choices);
    auto rank = [&](const NestPlan& own) {
      return std::pair(own.Choices().lanes != choices.lanes, own.cycles);
    };
    if (!other.pieces.empty() && rank(other) < rank(plan)) plan = std::move(other);
  };
  // Splitting an axis may have hidden its boundaries. So may unrolling a short last one, such as an
  // image's channels, which could instead have joined the one before it.
  bool was_split = whole.axis_count() > nest.axis_count();
  bool has_channels = nest.axis_count() > 1 && nest.axes.back().extent <= kMaxSharingAxis &&
                      plan.cycles >= kMinCyclesToCutAgain;
  // A split that one part needs, as a row with a stride does, may also slow all the others.
  bool splits_needlessly =
      was_split && plan.pieces.size() > 1 && plan.cycles >= kMinCyclesToCutAgain;
  if (splits_needlessly ||
      ((was_split || has_channels) && std::ranges::any_of(plan.pieces, HasConditions)))
    consider(SplitIntoParts(nest));
  if (IsWorthMasking(whole, plan)) consider({whole});
  if (IsWorthUnrollingChannels(whole, plan))
    consider(SplitIntoPieces(Unroll(whole, whole.axis_count() - 1)));
  return plan;
}

// The terms in the order in which all its operands lie in memory, if they agree on one. The
// gradient of a filter sums over the batch last, though that comes first in its arrays.
Nest WithTermsInOrder(Nest nest) {
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  const std::vector<int> terms = nest.List(reduced);
  std::set<std::vector<int>> orders;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    if (node.combiner != nullptr) return nest;
    if (node.kind != Node::Kind::kLoad || !(node.axes & reduced)) continue;
    std::vector<int> order = terms;
    std::ranges::stable_sort(order, std::greater(), [&](int axis) {
      return std::abs(nest.Stride(node.index, axis).value_or(INT64_MAX));
    });
    orders.insert(std::move(order));
  }
  bool gains = orders.size() == 1 && *orders.begin() != terms && nest.limits.empty() &&
               nest.axes[orders.begin()->back()].extent >= kMinInnerTerms;
  return gains ? Normalize(ReorderTerms(nest, *orders.begin())) : nest;
}

// The best of the tiled plans, and `best`. A tile's loop over the terms ends exactly at their
// limit.
NestPlan PlanTiles(Nest whole, const CpuTarget& target, bool may_fork, TileChoice choice,
                   std::optional<NestPlan> best) {
  std::optional<Contraction> contraction = MatchContraction(whole);
  if (whole.LimitedAxes() & whole.AxesOfKind(Axis::Kind::kReduced)) {
    whole = WithoutMasks(whole);
    contraction = MatchContraction(whole);
  }
  // An axis that can hold the tile asked for comes first, so that stored choices outlive estimates.
  auto rank = [&](const NestPlan& plan, double penalty) {
    bool is_cut = plan.tiling.tile_rows < choice.rows || plan.tiling.tile_vectors < choice.vectors;
    return std::pair(is_cut, plan.cycles * penalty);
  };
  // Either side may go along the lanes, by any of its axes.
  for (int side = 0; side < 2; ++side) {
    NestPlan tiled{.pieces = {whole}, .contraction = contraction};
    if (std::optional<WordFactors> factors = FindWordFactors(whole, *contraction, target))
      GroupTerms(tiled.pieces[0], *tiled.contraction, *factors);
    for (int axis : whole.List(contraction->columns)) {
      tiled.tiling =
          ScheduleContraction(tiled.pieces[0], *tiled.contraction, axis, target, may_fork, choice);
      tiled.cycles = tiled.tiling.cycles;
      if (!best || rank(tiled, side == 0 ? 1 : kSwapPenalty) < rank(*best, 1)) best = tiled;
    }
    std::swap(contraction->left, contraction->right);
    std::swap(contraction->rows, contraction->columns);
  }
  return *std::move(best);
}

}  // namespace

KernelChoices NestPlan::Choices() const {
  if (winograd) return {.winograd = true};
  if (panels) return {.panels = true};
  if (contraction) return {.tile_rows = tiling.tile_rows, .tile_vectors = tiling.tile_vectors};
  KernelChoices choices;
  for (const LoopSchedule& schedule : loops) choices.lanes.push_back(schedule.lanes);
  return choices;
}

NestPlan PlanNest(const Nest& nest, const CpuTarget& target, bool may_fork,
                  const KernelChoices& choices) {
  Nest whole = Normalize(nest);
  if (choices == KernelChoices() || choices.panels) {
    if (std::optional<PanelPlan> panels = PlanPanels(whole, target)) {
      NestPlan plan = {.pieces = {whole}, .cycles = panels->cycles};
      if (panels->needs_many_rows)
        plan = PlanTiles(WithTermsInOrder(whole), target, may_fork, {}, std::nullopt);
      plan.panels = std::move(panels);
      return plan;
    }
  }
  std::optional<Contraction> contraction = MatchContraction(whole);
  Nest ordered = WithTermsInOrder(whole);
  if (!contraction || !choices.lanes.empty()) return PlanLoops(nest, ordered, target, choices);
  std::optional<NestPlan> best;
  if (choices.tile_rows == 0 && choices.tile_vectors == 0) {
    auto winograd =
        whole.limits.empty() ? ScheduleWinograd(whole, *contraction, target) : std::nullopt;
    if (winograd) {
      return {.pieces = {whole},
              .contraction = contraction,
              .winograd = winograd,
              .cycles = winograd->cycles};
    }
    best = PlanLoops(nest, ordered, target, choices);
  }
  return PlanTiles(ordered, target, may_fork, {choices.tile_rows, choices.tile_vectors},
                   std::move(best));
}

}  // namespace xjitc
