#include "passes/program/effort.h"

#include "ir/analysis/trip_count.h"
#include "ir/hlo/queries.h"
#include "ir/rewrite/ops.h"
#include "passes/common/cost_model.h"
#include "passes/layout/unbatch_loops.h"

namespace xjitc {
namespace {

constexpr double kCyclesToStart = 20;
// Two threads each do a little over half.
constexpr double kShareOfThread = 0.55;
// In launches: a fork, and a fork with the longest of many tasks.
constexpr double kForkCost = 0.5;
constexpr double kWideForkCost = 2;

// Its estimate counts the threads that would idle.
bool IsWinograd(const CpuSchedule& schedule) {
  const auto* nest = std::get_if<NestSchedule>(&schedule.work);
  return nest != nullptr && std::holds_alternative<WinogradProduct>(*nest);
}

}  // namespace

bool StaysOnOneThread(const CpuSchedule& schedule) {
  if (const auto* fft = std::get_if<FftSchedule>(&schedule.work)) return fft->groups.tasks == 1;
  const auto* nest = std::get_if<NestSchedule>(&schedule.work);
  const auto* pieces = std::get_if<std::vector<Loops>>(nest);
  return pieces != nullptr && std::ranges::all_of(*pieces, [](const Loops& loops) {
           return loops.cells.count() == 1 && !loops.parts && !loops.rows;
         });
}

std::optional<Effort> EffortTable::Of(const Computation& computation, const Instruction& op) {
  if (op.opcode == kFusion) return OfKernel(op);
  if (op.opcode != kWhile) {
    bool only_names = op.opcode == kParameter || op.opcode == kConstant || op.opcode == kReshape ||
                      op.opcode == kMakeTuple || op.opcode == kGetTupleElement ||
                      op.opcode == kOptBarrier || IsUninitialized(op);
    return only_names ? std::optional(Effort()) : std::nullopt;
  }
  std::optional<Induction> counter = MatchInduction(module_, computation, op);
  if (!counter || HasIndependentTrips(op)) return std::nullopt;
  Effort total;
  for (ComputationId id : op.Callees()) {
    std::optional<Effort> trip = Of(id);
    if (!trip) return std::nullopt;
    total.Add(*trip, static_cast<double>(counter->trip_count));
  }
  return total;
}

std::optional<Effort> EffortTable::OfKernel(const Instruction& fusion) {
  if (double cost = kernels_.CostOf(fusion); cost <= kMaxInlinedCost) {
    double cycles = Cycles(target_, cost / target_.least_lanes) + kCyclesToStart;
    return Effort{cycles, cycles, cycles};
  }
  absl::StatusOr<const Kernel*> kernel = kernels_.Find(fusion, Embedding::kAlone);
  if (!kernel.ok()) return std::nullopt;
  const auto& schedule = std::get<CpuSchedule>((*kernel)->schedule);
  double cycles = schedule.cycles;
  if (StaysOnOneThread(schedule)) return Effort{cycles, cycles, cycles};
  if (IsWinograd(schedule) || TaskCount(target_, cycles) == target_.most_threads)
    return std::nullopt;
  return Effort{cycles,
                std::min(cycles, kShareOfThread * cycles + kForkCost * target_.launch_cycles),
                std::min(cycles, kWideForkCost * target_.launch_cycles)};
}

std::optional<Effort> EffortTable::Of(ComputationId id) {
  auto [entry, is_new] = computations_.try_emplace(id);
  if (!is_new) return entry->second;
  Effort total;
  for (const Instruction& op : module_[id].instructions) {
    std::optional<Effort> own = Of(module_[id], op);
    if (!own) return std::nullopt;
    total.Add(*own);
  }
  return entry->second = total;
}

}  // namespace xjitc
