#include "passes/program/small_steps.h"

#include <algorithm>
#include <cmath>

#include "passes/common/cost_model.h"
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

SmallStepFinder::SmallStepFinder(const BufferPlan& plan, KernelTable& kernels, const GpuTarget& gpu)
    : plan_(plan), kernels_(kernels), gpu_(gpu), use_counts_(plan.buffers.size()) {
  ForEachStep(plan.steps, [&](const Step& step, int) {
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
  std::map<BufferId, int64_t> shared_offsets;
  int64_t shared_bytes = 0;
  for (BufferId id : candidates) {
    int64_t size_bytes = RoundUp(plan_[id].size_bytes, gpu::kVectorBytes);
    if (shared_bytes + size_bytes > gpu_.l1_bytes - kMaxKernelSharedBytes) continue;
    shared_offsets[id] = std::exchange(shared_bytes, shared_bytes + size_bytes);
  }
  return {callers, shared_offsets, shared_bytes,
          MostStepsRun(steps) > kStepsPerLaunch ? kStepsPerLaunch : 0};
}

}  // namespace xjitc
