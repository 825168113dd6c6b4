#include "passes/scheduling/gpu/reduce.h"

#include <algorithm>

#include "passes/scheduling/gpu/accesses.h"

namespace xjitc::gpu {
namespace {

constexpr int64_t kMaxSerialSteps = 4096;  // Bounds the error of a sum.
constexpr int64_t kMinStepsToSplit = 16;
constexpr int64_t kMaxPartsPerThread = 16;  // Of the block that joins them.
constexpr int64_t kMaxBatch = 4;
constexpr int64_t kMaxBatchedValues = 512;
constexpr int64_t kMinFields = 4;
// By each thread, through shared memory.
constexpr int kMaxExchangedBytes = kMaxReduceSharedBytes / kBlockThreads;

// Of the running values of all the nest's reductions.
std::vector<ElementType> RunningTypes(const Nest& nest) {
  std::vector<ElementType> types;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kReduce)) {
    const Node& node = nest[id];
    for (size_t i = 0; i < node.inputs.size() / 2; ++i) types.push_back(nest[node.inputs[i]].type);
  }
  return types;
}

// Where the loads that run along `axis` give words of packed weights, the lanes go along the fields
// of a word instead. Each word is then read once.
int AxisOfFields(const Nest& nest, int axis) {
  int last = nest.axis_count() - 1;
  auto moves_in_word = [&](NodeId id) {
    return ContiguousAxis(nest, nest[id].index) == axis && (nest[id].axes & AxisBit(last));
  };
  bool has_fields = axis == last - 1 && nest.axes[axis].kind == Axis::Kind::kReduced &&
                    nest.axes[last].extent >= kMinFields &&
                    std::ranges::none_of(nest.NodesOfKind(Node::Kind::kLoad), moves_in_word);
  return has_fields ? last : axis;
}

void ChooseLanes(ReduceGrid& s, int value_bytes, const Site& site) {
  int lanes = PreferredLanes(s.nest);
  int64_t most_threads = s.parallel.size() * (s.by_rows ? s.reduced.size() : s.reduced.size() / 8);
  while (lanes > 1 && (most_threads / lanes < site.least_threads() ||
                       lanes * value_bytes > kMaxExchangedBytes * (s.by_rows ? 2 : 1))) {
    lanes /= 2;
  }
  (s.by_rows ? s.step_lanes : s.output_lanes) =
      (s.by_rows ? s.reduced : s.parallel).FitLanes(lanes);
  s.outputs = s.parallel.size() / s.output_lanes;
  s.steps = s.reduced.size() / s.step_lanes;
}

void ChooseTeam(ReduceGrid& s, int value_bytes, const Site& site) {
  bool may_span_warps = value_bytes * s.output_lanes <= kMaxExchangedBytes;
  // The teams of a column reduction leave a warp's width of results in a block, if there are such.
  int64_t width = std::min<int64_t>(CeilPowerOfTwo(s.outputs), kWarpThreads);
  int64_t limit = s.by_rows ? (may_span_warps ? kBlockThreads : kWarpThreads)
                            : (may_span_warps ? kBlockThreads / width : 1);
  for (; s.team < limit && s.steps >= 2 * s.team; s.team *= 2) {
    int64_t serial_steps = s.steps / s.team;
    bool has_idle_threads = s.outputs * s.team < site.threads();
    // A block that does the work of many should not pay for shuffles in each.
    bool coalesces = s.by_rows && s.team < (site.is_one_block ? 8 : kWarpThreads);
    bool is_long = serial_steps > (s.by_rows ? 32 : kMaxSerialSteps);
    if (!coalesces && !is_long && !(has_idle_threads && serial_steps >= 4)) break;
  }
}

void ChooseSplits(ReduceGrid& s, const Site& site) {
  for (;; s.splits *= 2) {
    int64_t serial_steps = s.steps / (s.team * s.splits);
    bool has_idle_threads = s.blocks_per_split() * s.splits * kBlockThreads < site.threads();
    if (serial_steps <= kMaxSerialSteps &&
        !(has_idle_threads && serial_steps >= kMinStepsToSplit)) {
      return;
    }
  }
}

int64_t BatchOf(const ReduceGrid& s) {
  int64_t values = std::ssize(s.nest.InnerNodes()) * s.output_lanes * s.step_lanes;
  int64_t most = std::min(s.steps / (s.team * s.splits), kMaxBatchedValues / values);
  return FloorPowerOfTwo(std::clamp<int64_t>(most, 1, kMaxBatch));
}

Grid AsGrid(const ReduceGrid& s) {
  return {s.by_rows ? "row_reduce" : "column_reduce", s.blocks_per_split() * s.splits, s};
}

}  // namespace

Schedule ScheduleReduce(const Nest& nest, const Site& site) {
  std::vector<ElementType> types = RunningTypes(nest);
  int value_bytes = 0;
  for (ElementType type : types) value_bytes += ByteWidth(type);
  std::optional<int> fastest = ContiguousAxisOfLoads(nest, nest.NodesOfKind(Node::Kind::kReduce));
  if (fastest) fastest = AxisOfFields(nest, *fastest);
  ReduceGrid s{nest,
               {nest, nest.AxesOfKind(Axis::Kind::kParallel), fastest},
               {nest, nest.AxesOfKind(Axis::Kind::kReduced), fastest}};
  s.by_rows = s.reduced.ends_with(fastest) || s.parallel.size() == 1;
  ChooseLanes(s, value_bytes, site);
  ChooseTeam(s, value_bytes, site);
  if (!site.is_one_block) ChooseSplits(s, site);
  s.batch = BatchOf(s);

  s.joins_parts = s.splits > 1 && s.splits <= s.team * kMaxPartsPerThread &&
                  s.blocks_per_split() < kCounterCount;
  Schedule schedule{.uses_counters = s.joins_parts};
  schedule.Add(AsGrid(s));
  if (s.splits == 1) return schedule;
  for (ElementType type : types) schedule.AddTemporary(type, s.splits * s.parallel.size());
  if (s.joins_parts) return schedule;
  s.reads_parts = true;
  s.steps = std::exchange(s.splits, 1);
  s.step_lanes = 1;
  s.batch = 1;
  s.team = 1;
  ChooseTeam(s, value_bytes, site);
  schedule.Add(AsGrid(s));
  return schedule;
}

}  // namespace xjitc::gpu
