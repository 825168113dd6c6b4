#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

void CpuKernel::AddItems(Spread spread, absl::FunctionRef<void(CpuTask&, Value)> emit_item) {
  AddStep(spread.tasks, [&](CpuTask& task) {
    ForEachItem(task, spread.tasks, task.emitter.Index(spread.items),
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

Value RunStart(Value number, int64_t count, ValueOrNumber total) {
  std::optional<int64_t> known = total.ToValue(number.emitter(), kIndexType).AsConstant();
  if (known && *known % count == 0) return number * (*known / count);
  return Cast(Cast(number * total, kU64) / count, kIndexType);
}

void ForEachItem(CpuTask& task, int64_t task_count, Value item_count,
                 absl::FunctionRef<void(Value)> emit_item) {
  if (item_count.AsConstant() == task_count) return emit_item(task.number);
  Value first = RunStart(task.number, task_count, item_count);
  task.emitter.For(first, RunStart(task.number + 1, task_count, item_count), 1, emit_item);
}

}  // namespace xjitc
