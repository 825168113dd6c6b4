#include "passes/program/small_steps.h"

#include <algorithm>
#include <cmath>

#include "passes/common/cost_model.h"
#include "passes/program/thread_loops.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc {
namespace {

// These bound the size of the function, and of its list of parameters.
constexpr int64_t kMaxKernels = 200;
constexpr int64_t kMaxJoinedKernels = 32;
constexpr int64_t kMaxPointers = XJITC_GPU_MAX_PARAMETERS - 3;

// What one kernel may take of shared memory, its temporaries included. The rest is for the values
// that pass between kernels.
constexpr int64_t kMaxKernelSharedBytes = 28 << 10;
// A step joins a block only if it takes about as long as a launch, some microseconds. So this many
// take a hundredth of the two seconds that a display's watchdog allows on Windows.
constexpr int64_t kStepsPerLaunch = 4096;

constexpr size_t kMaxRiders = 6;
constexpr size_t kMaxRiderPointers = XJITC_GPU_MAX_PARAMETERS / 4;
// Beside a larger grid a launch hardly counts, while counting its blocks would.
constexpr int64_t kMaxAwaitedBlocks = 1024;

bool FitsInOneBlock(const gpu::Schedule& schedule) {
  int64_t size_bytes = gpu::kMaxGridSharedBytes;
  for (const Shape& shape : schedule.temporaries)
    size_bytes += RoundUp(shape.size_bytes(), gpu::kVectorBytes);
  return size_bytes <= kMaxKernelSharedBytes;
}

// Infinite with a loop of unknown length.
double MostStepsRun(Steps steps) {
  double total = 0;
  for (const Step& step : steps) {
    double inside = 1;
    for (const Block& block : step.blocks) inside += MostStepsRun(block);
    if (step.kind == Step::Kind::kLoop) {
      inside *= step.trip_count ? static_cast<double>(*step.trip_count) + 1 : INFINITY;
    }
    total += inside;
  }
  return total;
}

bool IsCallers(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::kArgument || buffer.kind == Buffer::Kind::kResult;
}

void VisitBuffers(const Step& step, absl::FunctionRef<void(BufferId, bool is_read)> visit) {
  for (BufferId id : step.operands) visit(id, step.kind != Step::Kind::kLoop);
  for (BufferId id : step.results) visit(id, false);
}

}  // namespace

void SmallStepFinder::Weight::operator+=(const Weight& other) {
  cost += other.cost;
  launches += other.launches;
  kernels += other.kernels;
  pointers += other.pointers;
}

bool SmallStepFinder::IsSmall(const Weight& weight) const {
  return weight.cost <= LaunchCost(gpu_) * static_cast<double>(weight.launches) &&
         weight.kernels <= kMaxKernels && weight.pointers <= kMaxPointers;
}

SmallStepFinder::SmallStepFinder(const PlacedModule& module, KernelTable& kernels)
    : plan_(module.plan),
      kernels_(kernels),
      gpu_(module.target.gpu),
      may_alias_(!module.source->aliases.empty()),
      use_counts_(plan_.buffers.size()) {
  ForEachStep(plan_.steps, [&](const Step& step, int) {
    VisitBuffers(step, [&](BufferId id, bool) { ++use_counts_[id.index]; });
  });
}

std::optional<SmallStepFinder::Weight> SmallStepFinder::Weigh(const Step& step) {
  if (auto known = weights_.find(&step); known != weights_.end()) return known->second;
  std::optional<Weight> weight;
  if (step.runs_instruction()) {
    weight = WeighKernel(step);
  } else if (step.kind == Step::Kind::kCopy) {
    weight = {.cost = static_cast<double>(plan_[step.results[0]].size_bytes), .launches = 1};
  } else {
    weight = WeighControl(step);
  }
  VisitBuffers(step, [&](BufferId id, bool) {
    if (weight && IsCallers(plan_[id])) ++weight->pointers;
  });
  return weights_[&step] = weight;
}

std::optional<SmallStepFinder::Weight> SmallStepFinder::WeighKernel(const Step& step) {
  if (step.kind != Step::Kind::kKernel) return std::nullopt;
  double cost = kernels_.CostOf(*step.instruction);
  if (cost > LaunchCost(gpu_) * kMaxKernels) return std::nullopt;
  // A kernel that cannot be made is refused when it is used.
  absl::StatusOr<const Kernel*> kernel = kernels_.Find(*step.instruction, Embedding::kInline);
  if (!kernel.ok() || !FitsInOneBlock(std::get<gpu::Schedule>((*kernel)->schedule)))
    return std::nullopt;
  return Weight{.cost = cost, .launches = 1, .kernels = 1};
}

std::optional<SmallStepFinder::Weight> SmallStepFinder::WeighControl(const Step& step) {
  if (PlanThreads(plan_, kernels_, step, {DeviceKind::kGpu})) return std::nullopt;
  Weight total{.launches = step.trip_count ? 0 : gpu_.launches_per_wait};
  for (const Block& block : step.blocks) {
    for (const Step& inner : block) {
      std::optional<Weight> weight = Weigh(inner);
      if (!weight) return std::nullopt;
      total += *weight;
    }
  }
  return IsSmall(total) ? std::optional(total) : std::nullopt;
}

size_t SmallStepFinder::CountSmall(Steps steps) {
  Weight total;
  size_t count = 0;
  for (; count < steps.size() && total.kernels < kMaxJoinedKernels; ++count) {
    std::optional<Weight> weight = Weigh(steps[count]);
    if (!weight || !IsSmall(*weight)) break;
    total += *weight;
    if (!IsSmall(total)) break;
  }
  return count;
}

bool SmallStepFinder::TakesRiders(const Step& step, Steps riders) {
  if (riders.empty() || step.kind != Step::Kind::kKernel || CountSmall({&step, 1}) > 0)
    return false;
  absl::StatusOr<const Kernel*> kernel = kernels_.Find(*step.instruction, Embedding::kAlone);
  if (!kernel.ok()) return false;
  const auto& schedule = std::get<gpu::Schedule>((*kernel)->schedule);
  return schedule.launches.size() == 1 && !schedule.library_call &&
         (schedule.grids[0].block_count <= kMaxAwaitedBlocks || AreIndependent(step, riders)) &&
         step.operands.size() + step.results.size() + schedule.temporaries.size() <
             kMaxRiderPointers;
}

size_t SmallStepFinder::CountRiders(Steps steps) {
  steps = steps.first(CountSmall(steps.first(std::min(steps.size(), kMaxRiders))));
  size_t pointers = 0;
  auto is_too_much = [&](const Step& step) {
    pointers += step.operands.size() + step.results.size();
    return !step.blocks.empty() || pointers > kMaxRiderPointers;
  };
  return std::ranges::find_if(steps, is_too_much) - steps.begin();
}

bool SmallStepFinder::AreIndependent(const Step& kernel, Steps others) const {
  // A result may have the memory of an argument.
  auto overlap = [&](BufferId first, BufferId second) {
    const Buffer& a = plan_[first];
    const Buffer& b = plan_[second];
    if (a.kind != b.kind) return may_alias_ && IsCallers(a) && IsCallers(b);
    if (a.kind != Buffer::Kind::kArena) return a.number == b.number;
    return std::max(a.number, b.number) <
           std::min(a.number + a.size_bytes, b.number + b.size_bytes);
  };
  auto writes_into = [&](const Step& writer, const Step& other) {
    return std::ranges::any_of(writer.results, [&](BufferId result) {
      return std::ranges::any_of(xjitc::Join(other.operands, other.results),
                                 [&](BufferId id) { return overlap(result, id); });
    });
  };
  bool has_scratch =
      !std::get<gpu::Schedule>((*kernels_.Find(*kernel.instruction, Embedding::kAlone))->schedule)
           .temporaries.empty();
  auto meets_scratch = [&](BufferId id) {
    return has_scratch && plan_[id].kind == Buffer::Kind::kArena &&
           plan_[id].number + plan_[id].size_bytes > kernel.free_offset;
  };
  return std::ranges::none_of(others, [&](const Step& other) {
    return writes_into(kernel, other) || writes_into(other, kernel) ||
           std::ranges::any_of(xjitc::Join(other.operands, other.results), meets_scratch);
  });
}

OneLaunch SmallStepFinder::Join(Steps steps, bool is_in_loop) const {
  struct Uses {
    int64_t count = 0;
    int depth = 0;
    bool is_read_first = false;
  };
  std::map<BufferId, Uses> uses;
  ForEachStep(steps, [&](const Step& step, int depth) {
    VisitBuffers(step, [&](BufferId id, bool is_read) {
      Uses& own = uses.try_emplace(id, Uses{.is_read_first = is_read}).first->second;
      ++own.count;
      own.depth = std::max(own.depth, depth);
    });
  });
  std::vector<BufferId> callers;
  std::vector<BufferId> candidates;
  for (const auto& [id, own] : uses) {
    const Buffer& buffer = plan_[id];
    bool may_outlive_launch =
        own.count < use_counts_[id.index] || (is_in_loop && own.is_read_first);
    if (IsCallers(buffer)) callers.push_back(id);
    if (buffer.kind == Buffer::Kind::kArena && !may_outlive_launch) candidates.push_back(id);
  }
  std::ranges::stable_sort(candidates, {}, [&](BufferId id) {
    return std::pair(-uses[id].depth, plan_[id].size_bytes);
  });
  std::map<BufferId, int64_t> local_offsets;
  int64_t shared_bytes = 0;
  for (BufferId id : candidates) {
    int64_t size_bytes = RoundUp(plan_[id].size_bytes, gpu::kVectorBytes);
    if (shared_bytes + size_bytes > gpu_.l1_bytes - kMaxKernelSharedBytes) continue;
    local_offsets[id] = std::exchange(shared_bytes, shared_bytes + size_bytes);
  }
  return {callers, local_offsets, shared_bytes,
          MostStepsRun(steps) > kStepsPerLaunch ? kStepsPerLaunch : 0};
}

}  // namespace xjitc
