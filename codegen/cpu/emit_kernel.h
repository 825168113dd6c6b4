// Picks the emitter for each kind of CPU kernel.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "passes/tuning/plan_nest.h"

namespace xjitc {

void EmitCpuKernel(CpuKernel& kernel, const KernelConfig& config);
void EmitPlan(CpuKernel& kernel, const NestPlan& plan);

// A kernel whose steps and tasks all run in turn, as part of an enclosing task or function.
class SerialKernel final : public CpuKernel {
 public:
  // `host` has the kernel's operands and results.
  SerialKernel(const Module& module, const Computation& computation, CpuTask host, bool is_inlined)
      : module_(module),
        computation_(computation),
        host_(std::move(host)),
        is_inlined_(is_inlined) {}

  const Module& module() const override { return module_; }
  const Computation& computation() const override { return computation_; }
  const CpuTarget& target() const override { return host_.emitter.target().cpu; }
  bool is_inlined() const override { return is_inlined_; }
  int64_t TaskBudget(double) const override { return 1; }
  int AddTemporary(const Shape& shape) override;
  void AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) override;

 private:
  const Module& module_;
  const Computation& computation_;
  CpuTask host_;
  bool is_inlined_;
};

}  // namespace xjitc
