#include "passes/scheduling/cpu/plan_nest.h"

#include "passes/bodies/group_terms.h"
#include "passes/bodies/nest_limits.h"
#include "passes/bodies/reshape_nest.h"

namespace xjitc {
namespace {

// The estimates are rough, so the side along which the results lie keeps the lanes in a close call.
constexpr double kSwapPenalty = 1.1;

bool HasDotInstruction(const Nest& nest, const Contraction& contraction, const CpuTarget& target) {
  ElementType left = FactorType(nest, contraction.left);
  ElementType right = FactorType(nest, contraction.right);
  ElementType sum = nest[contraction.reduced].type;
  int64_t bytes = nest.axes.back().extent * ByteWidth(left);
  if (bytes % 4 != 0 || bytes == 4 || (nest.LimitedAxes() & nest.AxesOfKind(Axis::Kind::kReduced)))
    return false;
  if (sum == kF32) return target.has_bf16_dot && left == kBF16 && right == kBF16;
  return sum == kS32 && target.has_int8_dot && (left == kS8 || left == kU8) && right == kS8;
}

NestPlan PlanLoops(const Nest& nest, const CpuTarget& target, const KernelChoices& choices) {
  NestPlan plan{.pieces = SplitIntoPieces(nest)};
  for (const Nest& piece : plan.pieces) {
    int lanes = plan.loops.size() < choices.lanes.size() ? choices.lanes[plan.loops.size()] : 0;
    plan.cycles += plan.loops.emplace_back(ScheduleLoops(piece, target, lanes)).cycles;
  }
  return plan;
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
  // Either side may go along the lanes, by any of its axes.
  for (int side = 0; side < 2; ++side) {
    NestPlan tiled{.pieces = {whole}, .contraction = contraction};
    if (HasDotInstruction(whole, *contraction, target))
      GroupTerms(tiled.pieces[0], *tiled.contraction);
    for (int axis : whole.List(contraction->columns)) {
      tiled.tiling =
          ScheduleContraction(tiled.pieces[0], *tiled.contraction, axis, target, may_fork, choice);
      tiled.cycles = tiled.tiling.cycles;
      if (!best || tiled.cycles * (side == 0 ? 1 : kSwapPenalty) < best->cycles) best = tiled;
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
      if (panels->needs_many_rows) plan = PlanTiles(whole, target, may_fork, {}, std::nullopt);
      plan.panels = std::move(panels);
      return plan;
    }
  }
  std::optional<Contraction> contraction = MatchContraction(whole);
  if (!contraction || !choices.lanes.empty()) return PlanLoops(whole, target, choices);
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
    best = PlanLoops(whole, target, choices);
  }
  return PlanTiles(whole, target, may_fork, {choices.tile_rows, choices.tile_vectors},
                   std::move(best));
}

}  // namespace xjitc
