#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

void CpuKernel::AddItems(Spread spread, absl::FunctionRef<void(CpuTask&, Value)> emit_item) {
  AddStep(spread.tasks, [&](CpuTask& task) {
    if (spread.tasks == spread.items) return emit_item(task, task.number);
    task.emitter.For(RunStart(task.number, spread.tasks, spread.items),
                     RunStart(task.number + 1, spread.tasks, spread.items), 1,
                     [&](Value item) { emit_item(task, item); });
  });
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

Value RunStart(Value number, int64_t count, int64_t total) {
  if (total % count == 0) return number * (total / count);
  return Cast(Cast(number * total, kU64) / count, kIndexType);
}

}  // namespace xjitc
