#include "codegen/cpu/emit_kernel.h"

#include "codegen/cpu/chain.h"
#include "codegen/cpu/contraction.h"
#include "codegen/cpu/fft.h"
#include "codegen/cpu/loops.h"
#include "codegen/cpu/scan.h"
#include "codegen/cpu/sort.h"
#include "codegen/cpu/top_k.h"
#include "codegen/cpu/winograd.h"
#include "passes/kernel.h"
#include "passes/nest/make_nest.h"

namespace xjitc {

void EmitPlan(CpuKernel& kernel, const NestPlan& plan) {
  if (plan.winograd) return EmitWinograd(kernel, plan.pieces[0], *plan.contraction, *plan.winograd);
  if (plan.contraction)
    return EmitContraction(kernel, plan.pieces[0], *plan.contraction, plan.tiling);
  for (size_t i = 0; i < plan.pieces.size(); ++i) EmitLoops(kernel, plan.pieces[i], plan.loops[i]);
}

void EmitCpuKernel(CpuKernel& kernel, const KernelConfig& config) {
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
      return EmitChain(kernel, config.tiles);
    case KernelKind::kNest:
      return EmitPlan(kernel, PlanNest(MakeNest(kernel.module(), kernel.computation()),
                                       kernel.target(), !kernel.is_inlined(), config));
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
