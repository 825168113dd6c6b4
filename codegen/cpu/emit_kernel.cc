#include "codegen/cpu/emit_kernel.h"

#include "codegen/cpu/contraction.h"
#include "codegen/cpu/fft.h"
#include "codegen/cpu/loops.h"
#include "codegen/cpu/scan.h"
#include "codegen/cpu/sort.h"
#include "codegen/cpu/top_k.h"
#include "passes/kernel.h"
#include "passes/nest/make_nest.h"
#include "passes/nest/reshape_nest.h"

namespace xjitc {
namespace {

void EmitNest(CpuKernel& kernel, const Nest& whole) {
  Nest nest = Normalize(whole);
  std::vector<Nest> pieces = SplitIntoPieces(nest);
  std::vector<LoopSchedule> schedules;
  double cycles = 0;
  for (const Nest& piece : pieces) {
    cycles += schedules.emplace_back(ScheduleLoops(piece, kernel.target())).cycles;
  }
  if (std::optional<Contraction> contraction = MatchContraction(nest)) {
    ContractionSchedule schedule =
        ScheduleContraction(nest, *contraction, kernel.target(), kernel.TaskBudget(cycles) > 1);
    if (schedule.cycles < cycles) return EmitContraction(kernel, nest, *contraction, schedule);
  }
  for (size_t i = 0; i < pieces.size(); ++i) EmitLoops(kernel, pieces[i], schedules[i]);
}

}  // namespace

void EmitCpuKernel(CpuKernel& kernel) {
  switch (KindOfKernel(kernel.computation())) {
    case KernelKind::kSort:
      return EmitSortKernel(kernel);
    case KernelKind::kTopK:
      return EmitTopKKernel(kernel);
    case KernelKind::kScan:
      return EmitScanKernel(kernel);
    case KernelKind::kFft:
      return EmitFftKernel(kernel);
    case KernelKind::kChain:
    case KernelKind::kNest:
      return EmitNest(kernel, MakeNest(kernel.module(), kernel.computation()));
  }
}

int SerialKernel::AddTemporary(const Shape& shape) {
  host_.temporaries.push_back(host_.scratch(shape.type, shape.element_count()));
  return static_cast<int>(host_.temporaries.size() - 1);
}

void SerialKernel::AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) {
  host_.emitter.For(task_count, [&](Value number) {
    CpuTask task = host_;
    task.number = number;
    emit_task(task);
  });
}

}  // namespace xjitc
