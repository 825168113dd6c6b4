#include "passes/scheduling/cpu/runs_of_pixels.h"

#include <algorithm>

#include "passes/bodies/reshape_nest.h"

namespace xjitc {
namespace {

constexpr int64_t kRegistersOfRun = 14;
// Each pixel of a run has its own copy of the epilogue.
constexpr size_t kMaxNodesOfRuns = 48;
constexpr int64_t kMinPointsOfRuns = 1 << 15;

}  // namespace

std::optional<NestPlan> PlanRunsOfPixels(const Nest& nest, const CpuTarget& target,
                                         const KernelChoices& choices) {
  std::optional<Contraction> sum = MatchSumOfProducts(nest);
  if (!sum || (sum->rows != 0) == (sum->columns != 0) || !nest.limits.empty() ||
      HasConditions(nest) || nest.order.size() > kMaxNodesOfRuns ||
      nest.PointCount(nest.LoopAxes()) < kMinPointsOfRuns) {
    return std::nullopt;
  }
  std::vector<int> batch = nest.List(sum->batch);
  auto found = std::ranges::find_if(batch, [&](int axis) {
    return std::ranges::all_of(nest.InnerNodes(), [&](NodeId id) {
      return nest[id].kind != Node::Kind::kLoad || nest.Stride(nest[id].index, axis) == 1;
    });
  });
  if (found == batch.end()) return std::nullopt;
  int channels = *found, pixels = nest.List(sum->rows | sum->columns).back();
  int bytes = ByteWidth(nest[sum->reduced].type);
  int64_t row_bytes = nest.axes[channels].extent * bytes;
  // Pixels that fall into few sets of the cache are gone before the rest of their line is wanted.
  int step_bytes = row_bytes % (kPageBytes / 4) == 0 ? kCacheLineBytes : target.vector_bytes;
  int lanes = step_bytes / bytes;
  if (row_bytes < step_bytes ||
      std::ranges::count(choices.lanes, lanes) != std::ssize(choices.lanes))
    return std::nullopt;
  int64_t extent = nest.axes[pixels].extent;
  int64_t most = kRegistersOfRun * target.vector_bytes / step_bytes;
  NestPlan plan = {.pieces =
                       UnrollRunsAndRest(nest, pixels, CeilDiv(extent, CeilDiv(extent, most)))};
  for (const Nest& piece : plan.pieces) {
    const LoopSchedule& loops = plan.loops.emplace_back(ScheduleLoops(piece, target, lanes));
    if (loops.lanes != lanes) return std::nullopt;  // Read back, they would ask for another plan.
    plan.cycles += loops.cycles;
  }
  return plan;
}

}  // namespace xjitc
