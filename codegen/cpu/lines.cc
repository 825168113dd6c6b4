#include "codegen/cpu/lines.h"

#include "codegen/cpu/loop_walker.h"
#include "passes/kernel.h"

namespace xjitc {

void AddItemStep(CpuKernel& kernel, int64_t item_count, double cycles_per_item,
                 absl::FunctionRef<void(CpuTask& task, Value item)> emit_item) {
  AddSpreadStep(kernel, item_count, static_cast<double>(item_count) * cycles_per_item, emit_item);
}

Pointer RootOperand(const CpuKernel& kernel, const CpuTask& task, int64_t i) {
  return task.operands[OperandNumber(kernel.computation(), i)];
}

void CopyElements(const CpuKernel& kernel, const CpuTask& task, const Lines& lines, Value line,
                  Value from, Value to) {
  for (size_t i = 0; i < task.results.size(); ++i) {
    Value element = lines.Get(RootOperand(kernel, task, i), line).Gather(from);
    lines.Get(task.results[i], line).Store(to, element);
  }
}

}  // namespace xjitc
