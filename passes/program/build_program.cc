#include "passes/program/build_program.h"

#include <algorithm>

#include "ir/analysis/trip_count.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/equivalence.h"
#include "passes/memory/assign_buffers.h"
#include "passes/program/effort.h"
#include "passes/program/find_strands.h"
#include "passes/program/make_call.h"
#include "passes/program/sections.h"
#include "passes/program/small_steps.h"
#include "passes/program/summarize.h"
#include "passes/program/thread_loops.h"
#include "passes/program/timed_blocks.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {
namespace {

using Kind = Step::Kind;

constexpr int kMaxTrivialOps = 12;
constexpr int64_t kMaxBytesInRegisters = 64;
constexpr double kCopiedBytesPerCycle = 8;
// A module with less work is over before a worker wakes.
constexpr double kMinLaunchesForThreads = 2;

// Fills in what each step is, apart from its kernel.
absl::Status DescribeSteps(PlacedModule& placed, bool is_profiled) {
  const Module& module = *placed.source;
  const BufferPlan& plan = placed.plan;
  absl::Status status;
  ForEachStep(placed.plan.steps, [&](Step& step, int) {
    step.summary = Summarize(module, plan, step);
    if (is_profiled) step.summary.origin = OriginOf(module, step);
    if (step.kind == Kind::kCall) {
      absl::StatusOr<Call> call = MakeCall(module, *step.computation, *step.instruction);
      if (!call.ok()) return status.Update(call.status());
      step.number = std::ssize(placed.calls);
      placed.calls.push_back(*std::move(call));
    } else if (step.kind == Kind::kLoop) {
      std::optional<Induction> counter =
          MatchInduction(module, *step.computation, *step.instruction);
      if (counter && !HasEffect(module, module[step.instruction->as<WhileAttrs>().condition])) {
        step.trip_count = counter->trip_count;
      }
    } else if (step.kind == Kind::kCopy) {
      const Buffer& to = plan[step.results[0]];
      step.may_be_one_buffer = !module.aliases.empty() && to.kind == Buffer::Kind::kResult &&
                               plan[step.operands[0]].kind == Buffer::Kind::kArgument;
      if (placed.target.is_gpu() || to.size_bytes < 2 * kCopyChunkBytes) return;
      step.chunks = CpuSite{placed.target.cpu}.SpreadOut(
          CeilDiv(to.size_bytes, kCopyChunkBytes),
          static_cast<double>(to.size_bytes) / kCopiedBytesPerCycle);
    }
  });
  return status;
}

// Copies the steps into sections and single launches, and gives each its kernel.
class StepArranger {
 public:
  StepArranger(PlacedModule& placed, KernelTable& kernels, bool is_profiled)
      : placed_(placed), kernels_(kernels), is_profiled_(is_profiled) {
    if (placed.target.is_gpu()) small_steps_.emplace(placed, kernels);
  }

  absl::StatusOr<Block> Arrange() {
    Block block = ArrangeBlock(placed_.plan.steps, {.may_cut = IsLong(placed_.plan.steps),
                                                    .is_in_thread = IsTooBriefForThreads()});
    RETURN_IF_ERROR(first_error_);
    return block;
  }

 private:
  struct Context {
    bool may_cut = false;  // Into sections.
    bool is_in_loop = false;
    bool is_in_one_launch = false;
    bool is_in_thread = false;  // Of a GPU, or one of a CPU that does not fork.
  };

  bool IsTooBriefForThreads() const {
    if (placed_.target.is_gpu()) return false;
    const Module& module = *placed_.source;
    const CpuTarget& cpu = placed_.target.cpu;
    bool has_large_copy = false;
    ForEachStep(placed_.plan.steps,
                [&](const Step& step, int) { has_large_copy |= step.chunks.has_value(); });
    std::optional<Effort> effort = EffortTable(module, kernels_, cpu).Of(module.entry_id);
    return !has_large_copy && effort &&
           effort->in_task < kMinLaunchesForThreads * cpu.launch_cycles;
  }

  Block ArrangeBlock(Steps steps, Context context) {
    Block block;
    if (!context.may_cut) {
      AddSteps(steps, context, block);
      return block;
    }
    for (Steps section : CutIntoSections(steps)) {
      if (IsLong(section)) {
        AddSteps(section, context, block);
      } else {
        block.push_back({.kind = Kind::kSection});
        block.back().blocks.push_back(ArrangeBlock(
            section, {.is_in_loop = context.is_in_loop, .is_in_thread = context.is_in_thread}));
      }
    }
    return block;
  }

  void AddSteps(Steps steps, Context context, Block& block) {
    while (!steps.empty()) {
      if (steps[0].kind == Kind::kStrands) {
        AddStrands(steps[0], context, block);
        steps = steps.subspan(1);
        continue;
      }
      if (!context.is_in_one_launch && !context.is_in_thread && AddThreads(steps[0], block)) {
        steps = steps.subspan(1);
        continue;
      }
      size_t count = 0;
      if (small_steps_ && !context.is_in_one_launch) {
        if (size_t taken = AddSharedLaunch(steps, context, block)) {
          steps = steps.subspan(taken);
          continue;
        }
        // A profile times each step by itself.
        count = small_steps_->CountSmall(is_profiled_ ? steps.first(1) : steps);
      }
      bool joins = count > 1 || (count == 1 && !steps[0].blocks.empty());
      block.push_back(joins ? InOneLaunch(steps.first(count), context)
                            : ArrangeStep(steps[0], context));
      steps = steps.subspan(std::max<size_t>(count, 1));
    }
  }

  // Whether the step is a loop whose trips run side by side. A CPU's profile follows one thread, so
  // there they take turns.
  bool AddThreads(const Step& loop, Block& block) {
    std::optional<OneLaunch> threads = PlanThreads(placed_.plan, kernels_, loop, placed_.target);
    if (!threads) return false;
    bool is_gpu = placed_.target.is_gpu();
    Context inside = {.may_cut = !is_gpu && IsLong(loop.blocks[1]),
                      .is_in_one_launch = is_gpu,
                      .is_in_thread = true};
    if (!is_gpu && is_profiled_) {
      block.push_back(loop);
      block.back().blocks = {{}, ArrangeBlock(loop.blocks[1], {.is_in_thread = true})};
      return true;
    }
    Step launch{.kind = Kind::kThreads,
                .number = std::ssize(placed_.launches),
                .trip_count = loop.trip_count,
                .summary = loop.summary};
    placed_.launches.push_back(*std::move(threads));
    launch.blocks = {ArrangeBlock(loop.blocks[1], inside)};
    block.push_back(std::move(launch));
    return true;
  }

  // With one thread, or in a profile, they take turns.
  void AddStrands(const Step& strands, Context context, Block& block) {
    if (context.is_in_thread || is_profiled_ || placed_.target.cpu.threads == 1) {
      context.is_in_thread = true;
      for (const Block& strand : strands.blocks) AddSteps(strand, context, block);
      return;
    }
    int64_t stack_count =
        std::ranges::count(placed_.plan.buffers, Buffer::Kind::kStack, &Buffer::kind);
    BufferId counter = placed_.plan.Add({Buffer::Kind::kStack, ByteWidth(kS32), stack_count});
    Step choice{.kind = Kind::kBranch, .operands = {counter}};
    for (const Block& strand : strands.blocks)
      choice.blocks.push_back(
          ArrangeBlock(strand, {.is_in_loop = context.is_in_loop, .is_in_thread = true}));
    block.push_back({.kind = Kind::kThreads,
                     .blocks = {{std::move(choice)}},
                     .number = std::ssize(placed_.launches),
                     .trip_count = std::ssize(strands.blocks)});
    placed_.launches.push_back(PlanStrands(placed_.plan, strands, counter));
  }

  // Adds a kernel with its riders, if `steps` start with those. Gives how many steps that took.
  size_t AddSharedLaunch(Steps steps, Context context, Block& block) {
    size_t before = small_steps_->CountRiders(steps);
    if (is_profiled_ || before == steps.size()) return 0;
    Steps riders = steps.first(before);
    if (before == 0) {
      // Steps that lead into a small loop share its launch instead.
      Steps after = steps.subspan(1);
      size_t count = small_steps_->CountRiders(after);
      if (count == small_steps_->CountSmall(after)) riders = after.first(count);
    }
    if (!small_steps_->TakesRiders(steps[before], riders)) return 0;
    bool riders_wait = !small_steps_->AreIndependent(steps[before], riders);
    if (riders_wait && before > 0) return 0;
    Step kernel = ArrangeStep(steps[before], context);
    kernel.riders_wait = riders_wait;
    kernel.blocks = {ArrangeBlock(riders, {.is_in_one_launch = true})};
    block.push_back(std::move(kernel));
    return 1 + riders.size();
  }

  Step InOneLaunch(Steps steps, Context context) {
    Step launch{.kind = Kind::kOneLaunch, .number = std::ssize(placed_.launches)};
    placed_.launches.push_back(small_steps_->Join(steps, context.is_in_loop));
    launch.blocks.push_back(ArrangeBlock(steps, {.is_in_one_launch = true}));
    return launch;
  }

  Step ArrangeStep(const Step& original, Context context) {
    Step step = original;
    if (step.kind == Kind::kKernel) {
      absl::StatusOr<int64_t> number = kernels_.Use(*step.instruction, EmbeddingOf(step, context));
      first_error_.Update(number.status());
      step.number = number.value_or(0);
    }
    if (context.is_in_thread) step.chunks.reset();
    context.is_in_loop |= step.kind == Kind::kLoop;
    for (size_t i = 0; i < step.blocks.size(); ++i)
      step.blocks[i] = ArrangeBlock(original.blocks[i], context);
    return step;
  }

  Embedding EmbeddingOf(const Step& step, Context context) const {
    if (placed_.target.is_gpu()) {
      if (context.is_in_thread) return Embedding::kInThread;
      return context.is_in_one_launch ? Embedding::kInline : Embedding::kAlone;
    }
    if (ShouldInline(step, context)) return Embedding::kInline;
    return context.is_in_thread ? Embedding::kInTask : Embedding::kAlone;
  }

  // Outside loops it only saves a call, which is worth it for the least of kernels.
  bool ShouldInline(const Step& step, Context context) const {
    const Instruction& fusion = *step.instruction;
    auto is_small = [&](BufferId id) {
      return placed_.plan[id].size_bytes <= kMaxBytesInRegisters;
    };
    bool is_trivial = (*placed_.source)[fusion.as<FusionAttrs>().calls].size() <= kMaxTrivialOps &&
                      std::ranges::all_of(step.results, is_small);
    return (context.is_in_loop || is_trivial) &&
           std::holds_alternative<Nest>(kernels_.BodyOf(fusion).work) &&
           kernels_.CostOf(fusion) <= kMaxInlinedCost;
  }

  PlacedModule& placed_;
  KernelTable& kernels_;
  bool is_profiled_;
  std::optional<SmallStepFinder> small_steps_;
  absl::Status first_error_;
};

}  // namespace

absl::StatusOr<PlacedModule> ProgramBuilder::Build(Module module, const Target& target,
                                                   int64_t family) {
  auto source = std::make_unique<Module>(std::move(module));
  KernelBodies bodies(*source);
  KernelTable kernels(bodies, target);
  bool is_cpu = !target.is_gpu();
  BufferOptions options = {.has_stack = is_cpu, .may_swap = is_cpu};
  if (is_cpu) options.bundles = FindStrands(*source, kernels, target.cpu);
  PlacedModule placed{std::move(source), target};
  ASSIGN_OR_RETURN(placed.plan, AssignBuffers(*placed.source, bodies, options));
  for (Buffer& buffer : placed.plan.buffers) {
    buffer.is_in_registers =
        buffer.kind == Buffer::Kind::kStack && buffer.size_bytes <= kMaxBytesInRegisters;
    if (buffer.kind == Buffer::Kind::kConstant)
      buffer.number = AddData(buffer.origin->as<ConstantAttrs>().literal);
  }
  RETURN_IF_ERROR(DescribeSteps(placed, program_.is_profiled));

  ASSIGN_OR_RETURN(placed.plan.steps,
                   StepArranger(placed, kernels, program_.is_profiled).Arrange());
  placed.kernels = std::move(kernels).Release();
  if (!is_cpu) return placed;
  IdentifyKernels(placed, family);
  if (target.cpu.threads != 1) MarkTimedBlocks(placed);
  return placed;
}

void ProgramBuilder::IdentifyKernels(PlacedModule& placed, int64_t family) {
  const Module& module = *placed.source;
  placed.kernel_ids.assign(placed.kernels.size(), -1);
  ForEachStep(placed.plan.steps, [&](const Step& step, int) {
    if (step.kind != Kind::kKernel || placed.kernel_ids[step.number] >= 0 ||
        std::get<CpuSchedule>(placed.kernels[step.number].schedule).is_inlined) {
      return;
    }
    bool may_fork = std::get<CpuSchedule>(placed.kernels[step.number].schedule).may_fork;
    const Instruction& fusion = *step.instruction;
    const Computation& kernel = module[fusion.as<FusionAttrs>().calls];
    std::vector<KnownKernel>& similar = kernels_[{family, EquivalenceHash(kernel)}];
    auto twin = std::ranges::find_if(similar, [&](const KnownKernel& other) {
      const Computation& theirs = (*other.module)[other.fusion->as<FusionAttrs>().calls];
      return other.may_fork == may_fork && other.fusion->backend_config == fusion.backend_config &&
             Equivalent(module, kernel, *other.module, theirs);
    });
    placed.kernel_ids[step.number] =
        twin != similar.end()
            ? twin->id
            : similar.emplace_back(KnownKernel{&module, &fusion, may_fork, kernel_count_++}).id;
  });
}

int64_t ProgramBuilder::AddData(const Literal& literal) {
  std::span<const std::byte> bytes = literal.bytes();
  absl::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  auto [entry, is_new] = data_numbers_.try_emplace(text, program_.data.size());
  if (is_new) program_.data.push_back(literal);
  return entry->second;
}

}  // namespace xjitc
