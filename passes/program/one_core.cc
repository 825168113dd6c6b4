#include "passes/program/one_core.h"

#include <set>

#include "passes/common/cost_model.h"
#include "passes/program/effort.h"

namespace xjitc {
namespace {

// A kernel that works longer on each byte of its results repays their way between the cores.
constexpr double kMaxCyclesPerByte = 4;
// Smaller arrays are the loop's counters and sums.
constexpr int64_t kMinArrayBytes = 4 << 10;

// The estimated cycles of a kernel that is plain loops.
std::optional<double> CyclesOfLoops(KernelTable& kernels, const Step& step) {
  if (step.kind != Step::Kind::kKernel) return std::nullopt;
  absl::StatusOr<const Kernel*> kernel = kernels.Find(*step.instruction, Embedding::kAlone);
  if (!kernel.ok()) return std::nullopt;
  const auto& schedule = std::get<CpuSchedule>((*kernel)->schedule);
  return LoopsOf(schedule) != nullptr ? std::optional(schedule.cycles) : std::nullopt;
}

}  // namespace

bool SuitsOneCore(const BufferPlan& plan, KernelTable& kernels, const Step& loop,
                  const CpuTarget& target) {
  auto bytes_of = [&](const auto& buffers) {
    int64_t bytes = 0;
    for (BufferId id : buffers) bytes += plan[id].size_bytes;
    return bytes;
  };
  std::vector<const Step*> large;
  std::set<BufferId> buffers;
  ForEachStep(loop.blocks[1], [&](const Step& step, int) {
    std::vector<BufferId> own = Join(step.operands, step.results);
    // Strands are no plain loops either, so they keep their threads.
    bool works = step.runs_instruction() || step.kind == Step::Kind::kStrands;
    if (!works || bytes_of(own) < kMinArrayBytes) return;
    large.push_back(&step);
    buffers.insert(own.begin(), own.end());
  });
  if (large.size() < 2 || bytes_of(buffers) > target.l2_bytes) return false;
  int64_t forked_bytes = 0;
  int64_t serial_bytes = 0;
  for (const Step* step : large) {
    std::optional<double> cycles = CyclesOfLoops(kernels, *step);
    if (!cycles) return false;
    int64_t written = bytes_of(step->results);
    if (TaskCount(target, *cycles) == 1) {
      serial_bytes += bytes_of(step->operands) + written;
    } else if (*cycles <= kMaxCyclesPerByte * static_cast<double>(written)) {
      forked_bytes += written;
    } else {
      return false;
    }
  }
  return forked_bytes > 0 && serial_bytes >= forked_bytes;
}

}  // namespace xjitc
