#include "codegen/gpu/small_steps.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/gpu/one_block.h"
#include "codegen/gpu/pausing_steps.h"
#include "codegen/gpu/plan_kernel.h"
#include "passes/loops/trip_count.h"

namespace xjitc::gpu {
namespace {

constexpr double kCostOfLaunch = 1 << 16;  // What one block gets done meanwhile.
constexpr int64_t kLaunchesPerWait = 4;
// These bound the size of the function, and of its list of parameters.
constexpr int64_t kMaxKernels = 200;
constexpr int64_t kMaxJoinedKernels = 32;
constexpr int64_t kMaxPointers = XJITC_GPU_MAX_PARAMETERS - 3;

bool IsCallers(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::kArgument || buffer.kind == Buffer::Kind::kResult;
}

void VisitBuffers(const Step& step, absl::FunctionRef<void(BufferId, bool is_read)> visit) {
  for (BufferId id : step.operands) visit(id, step.kind != Step::Kind::kLoop);
  for (BufferId id : step.results) visit(id, false);
}

// The device's side of a plan, inside one block. Loops and branches come from the base class.
class BlockDevice : public Device {
 public:
  struct Inputs {
    const absl::flat_hash_map<const Step*, KernelPlan>& plans;
    const std::function<int64_t(const Literal&)>& constant_offset;
    const std::vector<BufferId>& callers_buffers;
    const std::map<BufferId, int64_t>& shared_offsets;
    int64_t shared_bytes;
  };

  BlockDevice(const DeviceSetup& outer, ThreadBlock& block, const Inputs& inputs)
      : Device({outer.module, outer.plan, outer.options, outer.emitted, outer.entry_unit,
                block.emitter}),
        block_(block),
        inputs_(inputs),
        shared_(block.shared.Allocate(kU8, inputs.shared_bytes)) {
    for (size_t i = 0; i < inputs.callers_buffers.size(); ++i) {
      addresses_[inputs.callers_buffers[i]] = block.operands[2 + i];
    }
    for (auto [id, offset] : inputs.shared_offsets) addresses_[id] = shared_ + offset;
  }

  void Emit(Steps steps) { CHECK(EmitSteps(steps).ok()); }

  void EmitPausing(Steps steps, int64_t saved_offset) {
    auto emit = [&](Steps plain) { Emit(plain); };
    auto read = [&](BufferId id, ElementType type) { return ReadScalar(Address(id).As(type)); };
    EmitPausingSteps(
        {setup_.module, block_, Arena() + saved_offset, shared_, inputs_.shared_bytes, emit, read},
        steps);
  }

 private:
  Pointer Arena() override { return block_.operands[0]; }

  Pointer ConstantAddress(const Literal& literal) override {
    return block_.operands[1] + inputs_.constant_offset(literal);
  }

  Pointer Address(BufferId id) override {
    auto found = addresses_.find(id);
    if (found != addresses_.end()) return found->second;
    const Buffer& buffer = setup_.plan[id];
    if (buffer.kind == Buffer::Kind::kArena) return Arena() + buffer.number;
    return ConstantAddress(buffer.origin->as<ConstantAttrs>().literal);
  }

  void EmitCopy(const Step&, Pointer to, Pointer from, int64_t size_bytes) override {
    int width = static_cast<int>(std::gcd(size_bytes, kVectorBytes));
    ElementType type = UnsignedType(8 * std::min(width, 4));
    int lanes = width / ByteWidth(type);
    block_.ForEach(size_bytes / width, [&](Value i) {
      Value vector = (from + i * width).As(type).Aligned(width).Load(lanes);
      (to + i * width).As(type).Aligned(width).Store(vector);
    });
    Barrier(emitter());
  }

  // No thread may overwrite it before all have read it, or they would part ways.
  Value ReadScalar(Pointer address) override {
    Value value = address.Load();
    Barrier(emitter());
    return value;
  }

  void WriteScalar(Pointer, Value) override { Bug("only the host knows an instance's number"); }

  absl::Status EmitStep(const Step& step) override {
    if (step.kind != Step::Kind::kRun) return Device::EmitStep(step);
    ThreadBlock block{emitter(), block_.shared, {}, block_.thread};
    const Computation& kernel = setup_.module[step.instruction->as<FusionAttrs>().calls];
    std::vector<InstId> parameters = kernel.Parameters();
    std::vector<Shape> results = kernel.result_shape().Leaves();
    for (size_t i = 0; i < step.operands.size(); ++i) {
      block.operands.push_back(Array(step.operands[i], kernel[parameters[i]].shape));
    }
    for (size_t i = 0; i < step.results.size(); ++i) {
      block.results.push_back(Array(step.results[i], results[i]));
    }
    EmitInOneBlock(inputs_.plans.at(&step), block);
    return absl::OkStatus();
  }

  absl::Status EmitKernel(const Step& step, const CallSite&) override { return EmitStep(step); }

  Pointer Array(BufferId id, const Shape& shape) {
    return Address(id).As(shape.type).Aligned(kVectorBytes);
  }

  ThreadBlock& block_;
  Inputs inputs_;
  Pointer shared_;
  std::map<BufferId, Pointer> addresses_;
};

}  // namespace

void SmallStepFinder::Weight::operator+=(const Weight& other) {
  cost += other.cost;
  launches += other.launches;
  kernels += other.kernels;
  pointers += other.pointers;
}

bool SmallStepFinder::Weight::is_small() const {
  return cost <= kCostOfLaunch * static_cast<double>(launches) && kernels <= kMaxKernels &&
         pointers <= kMaxPointers;
}

SmallStepFinder::SmallStepFinder(const DeviceSetup& setup, const Machine& machine,
                                 std::function<int64_t(const Literal&)> constant_offset)
    : setup_(setup),
      machine_(OneBlockOf(machine)),
      constant_offset_(std::move(constant_offset)),
      use_counts_(setup.plan.buffers.size()) {
  ForEachStep(setup.plan.steps, [&](const Step& step, int) {
    VisitBuffers(step, [&](BufferId id, bool) { ++use_counts_[id.index]; });
  });
}

std::optional<SmallStepFinder::Weight> SmallStepFinder::Weigh(const Step& step) {
  if (auto known = weights_.find(&step); known != weights_.end()) return known->second;
  std::optional<Weight> weight;
  if (step.kind == Step::Kind::kRun) {
    weight = WeighKernel(step);
  } else if (step.kind == Step::Kind::kCopy) {
    weight = {.cost = static_cast<double>(setup_.plan[step.results[0]].size_bytes), .launches = 1};
  } else {
    weight = WeighControl(step);
  }
  VisitBuffers(step, [&](BufferId id, bool) {
    if (weight && IsCallers(setup_.plan[id])) ++weight->pointers;
  });
  return weights_[&step] = weight;
}

std::optional<SmallStepFinder::Weight> SmallStepFinder::WeighKernel(const Step& step) {
  if (step.instruction->opcode != kFusion) return std::nullopt;
  const Computation& kernel = setup_.module[step.instruction->as<FusionAttrs>().calls];
  double cost = KernelCost(setup_.module, kernel);
  if (cost > kCostOfLaunch * kMaxKernels) return std::nullopt;
  const KernelPlan& plan = plans_[&step] = PlanKernel(setup_.module, *step.instruction, machine_);
  if (!FitsInOneBlock(plan)) return std::nullopt;
  return Weight{.cost = cost, .launches = 1, .kernels = 1};
}

std::optional<SmallStepFinder::Weight> SmallStepFinder::WeighControl(const Step& step) {
  bool is_counted = step.kind == Step::Kind::kLoop &&
                    MatchInduction(setup_.module, *step.computation, *step.instruction);
  Weight total{.launches = is_counted ? 0 : kLaunchesPerWait};
  for (const Block& block : step.blocks) {
    for (const Step& inner : block) {
      std::optional<Weight> weight = Weigh(inner);
      if (!weight) return std::nullopt;
      total += *weight;
    }
  }
  return total.is_small() ? std::optional(total) : std::nullopt;
}

size_t SmallStepFinder::CountSmall(std::span<const Step> steps) {
  Weight total;
  size_t count = 0;
  for (; count < steps.size() && total.kernels < kMaxJoinedKernels; ++count) {
    std::optional<Weight> weight = Weigh(steps[count]);
    if (!weight || !weight->is_small()) break;
    total += *weight;
    if (!total.is_small()) break;
  }
  return count;
}

SmallSteps SmallStepFinder::Join(std::span<const Step> steps, bool is_in_loop) {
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
    const Buffer& buffer = setup_.plan[id];
    bool may_outlive_launch =
        own.count < use_counts_[id.index] || (is_in_loop && own.is_read_first);
    if (IsCallers(buffer)) callers.push_back(id);
    if (buffer.kind == Buffer::Kind::kArena && !may_outlive_launch) candidates.push_back(id);
  }
  std::ranges::stable_sort(candidates, {}, [&](BufferId id) {
    return std::pair(-uses[id].depth, setup_.plan[id].size_bytes);
  });
  std::map<BufferId, int64_t> shared_offsets;
  int64_t shared_bytes = 0;
  for (BufferId id : candidates) {
    int64_t size_bytes = RoundUp(setup_.plan[id].size_bytes, kVectorBytes);
    if (shared_bytes + size_bytes > kMaxSharedBytes - kOneBlockPlanBytes) continue;
    shared_offsets[id] = std::exchange(shared_bytes, shared_bytes + size_bytes);
  }
  bool can_pause = MayRunLong(setup_.module, steps);
  int64_t saved_offset = RoundUp(setup_.plan.arena_bytes, kBufferAlignment);
  auto emit = [=, this](ThreadBlock& block) {
    BlockDevice device(setup_, block,
                       {plans_, constant_offset_, callers, shared_offsets, shared_bytes});
    can_pause ? device.EmitPausing(steps, saved_offset) : device.Emit(steps);
  };
  return {{"steps", 1, emit, /*takes_argument=*/can_pause},
          callers,
          saved_offset,
          can_pause ? SavedStateBytes(steps, shared_bytes) : 0};
}

}  // namespace xjitc::gpu
