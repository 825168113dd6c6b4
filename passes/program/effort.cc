#include "passes/program/effort.h"

#include "ir/analysis/trip_count.h"
#include "ir/hlo/queries.h"
#include "ir/rewrite/ops.h"
#include "passes/common/cost_model.h"
#include "passes/layout/unbatch_loops.h"

namespace xjitc {
namespace {

// A kernel that costs no more than this is not scheduled just to learn its time.
constexpr double kMaxSlightCost = 2500;
// Two threads each do a little over half.
constexpr double kShareOfThread = 0.55;
// In launches: a fork, and a fork with the longest of many tasks.
constexpr double kForkCost = 0.5;
constexpr double kWideForkCost = 2;

bool StaysOnOneThread(const CpuSchedule& schedule) {
  if (const auto* fft = std::get_if<FftSchedule>(&schedule.work)) return fft->groups.tasks == 1;
  const std::vector<Loops>* pieces = LoopsOf(schedule);
  return pieces != nullptr && std::ranges::all_of(*pieces, [](const Loops& loops) {
           return loops.cells.count() == 1 && !loops.parts && !loops.rows;
         });
}

std::optional<Effort> EffortOfKernel(const Instruction& fusion, KernelTable& kernels,
                                     const CpuTarget& target) {
  if (double cost = kernels.CostOf(fusion); cost <= kMaxSlightCost) {
    double cycles = Cycles(target, cost / target.least_lanes) + 20;
    return Effort{cycles, cycles, cycles};
  }
  absl::StatusOr<const Kernel*> kernel = kernels.Find(fusion, Embedding::kAlone);
  if (!kernel.ok()) return std::nullopt;
  const auto& schedule = std::get<CpuSchedule>((*kernel)->schedule);
  double cycles = schedule.cycles;
  if (StaysOnOneThread(schedule)) return Effort{cycles, cycles, cycles};
  if (TaskCount(target, cycles) == target.most_threads) return std::nullopt;
  return Effort{cycles,
                std::min(cycles, kShareOfThread * cycles + kForkCost * target.launch_cycles),
                std::min(cycles, kWideForkCost * target.launch_cycles)};
}

}  // namespace

const std::vector<Loops>* LoopsOf(const CpuSchedule& schedule) {
  const auto* nest = std::get_if<NestSchedule>(&schedule.work);
  return nest != nullptr ? std::get_if<std::vector<Loops>>(nest) : nullptr;
}

std::optional<Effort> EffortOf(const Module& module, const Computation& computation,
                               const Instruction& op, KernelTable& kernels,
                               const CpuTarget& target) {
  if (op.opcode == kFusion) return EffortOfKernel(op, kernels, target);
  if (op.opcode != kWhile) {
    bool only_names = op.opcode == kParameter || op.opcode == kConstant || op.opcode == kReshape ||
                      op.opcode == kMakeTuple || op.opcode == kGetTupleElement ||
                      op.opcode == kOptBarrier || IsUninitialized(op);
    return only_names ? std::optional(Effort()) : std::nullopt;
  }
  std::optional<Induction> counter = MatchInduction(module, computation, op);
  if (!counter || HasIndependentTrips(op)) return std::nullopt;
  Effort total;
  for (ComputationId id : {op.as<WhileAttrs>().condition, op.as<WhileAttrs>().body}) {
    for (const Instruction& inner : module[id].instructions) {
      std::optional<Effort> effort = EffortOf(module, module[id], inner, kernels, target);
      if (!effort) return std::nullopt;
      total.Add(*effort, static_cast<double>(counter->trip_count));
    }
  }
  return total;
}

}  // namespace xjitc
