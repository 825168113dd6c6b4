#include "passes/tuning/plan_nest.h"

#include "passes/nest/group_terms.h"
#include "passes/nest/reshape_nest.h"

namespace xjitc {
namespace {

bool HasDotInstruction(const Nest& nest, const Contraction& contraction, const CpuTarget& target) {
  ElementType left = FactorType(nest, contraction.left);
  ElementType right = FactorType(nest, contraction.right);
  ElementType sum = nest[contraction.reduced].type;
  int64_t bytes = nest.axes.back().extent * ByteWidth(left);
  if (target.architecture != CpuTarget::Architecture::kX86 || bytes % 4 != 0 || bytes == 4)
    return false;
  if (sum == kF32) return target.has_bf16_dot && left == kBF16 && right == kBF16;
  return sum == kS32 && target.has_int8_dot && (left == kS8 || left == kU8) && right == kS8;
}

NestPlan PlanLoops(const Nest& nest, const CpuTarget& target, const KernelConfig& config) {
  NestPlan plan{.pieces = SplitIntoPieces(nest)};
  for (const Nest& piece : plan.pieces) {
    int lanes = plan.loops.size() < config.lanes.size() ? config.lanes[plan.loops.size()] : 0;
    plan.cycles += plan.loops.emplace_back(ScheduleLoops(piece, target, lanes)).cycles;
  }
  return plan;
}

}  // namespace

KernelConfig NestPlan::Config() const {
  if (contraction) return {.tile_rows = tiling.tile_rows, .tile_vectors = tiling.tile_vectors};
  KernelConfig config;
  for (const LoopSchedule& schedule : loops) config.lanes.push_back(schedule.lanes);
  return config;
}

NestPlan PlanNest(const Nest& nest, const CpuTarget& target, bool may_fork,
                  const KernelConfig& config) {
  NestPlan tiled{.pieces = {Normalize(nest)}};
  Nest& whole = tiled.pieces[0];
  tiled.contraction = MatchContraction(whole);
  if (!tiled.contraction || !config.lanes.empty()) return PlanLoops(whole, target, config);
  bool must_tile = config.tile_rows > 0 || config.tile_vectors > 0;
  NestPlan loops = must_tile ? NestPlan() : PlanLoops(whole, target, config);
  if (HasDotInstruction(whole, *tiled.contraction, target)) GroupTerms(whole, *tiled.contraction);
  tiled.tiling = ScheduleContraction(whole, *tiled.contraction, target, may_fork,
                                     {config.tile_rows, config.tile_vectors});
  tiled.cycles = tiled.tiling.cycles;
  return must_tile || tiled.cycles < loops.cycles ? tiled : loops;
}

}  // namespace xjitc
