#include "passes/program/timed_blocks.h"

#include <algorithm>

#include "passes/common/cost_model.h"
#include "passes/program/effort.h"

namespace xjitc {
namespace {

using Kind = Step::Kind;

// A routine decides for itself. With smaller arrays it is seldom worth starting threads for.
constexpr double kMinRoutineBytes = 8 << 10;

// A fork that this misses is judged with the block around its own.
bool IsLikelyToFork(const PlacedModule& placed, const Step& step) {
  switch (step.kind) {
    case Kind::kKernel: {
      const auto& schedule = std::get<CpuSchedule>(placed.kernels[step.number].schedule);
      return schedule.may_fork && !schedule.is_inlined && !StaysOnOneThread(schedule) &&
             TaskCount(placed.target.cpu, schedule.cycles) > 1;
    }
    case Kind::kCall:
      return placed.calls[step.number].kind == Call::Kind::kRoutine &&
             step.summary.bytes >= kMinRoutineBytes;
    case Kind::kCopy:
      return step.chunks && step.chunks->tasks > 1;
    case Kind::kSection:
      return std::ranges::any_of(step.blocks[0],
                                 [&](const Step& inner) { return IsLikelyToFork(placed, inner); });
    default:
      return step.kind == Kind::kThreads;
  }
}

void Mark(PlacedModule& placed, Block& block);

void MarkInside(PlacedModule& placed, Block& steps) {
  for (Step& step : steps) {
    if (step.kind == Kind::kThreads) continue;
    for (Block& inner : step.blocks)
      (step.kind == Kind::kSection ? MarkInside : Mark)(placed, inner);
  }
}

void Mark(PlacedModule& placed, Block& block) {
  MarkInside(placed, block);
  if (std::ranges::none_of(block, [&](const Step& step) { return IsLikelyToFork(placed, step); }))
    return;
  Step timed{.kind = Kind::kTimed, .number = placed.timed_block_count++};
  timed.blocks.push_back(std::exchange(block, {}));
  block.push_back(std::move(timed));
}

}  // namespace

void MarkTimedBlocks(PlacedModule& placed) { Mark(placed, placed.plan.steps); }

}  // namespace xjitc
