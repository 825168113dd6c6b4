#include "codegen/cpu/lines.h"

#include "codegen/cpu/loop_walker.h"

namespace xjitc {

Value Line::Offsets(Value position, int lanes) const {
  return (position + position.emitter().LaneNumbers(kIndexType, lanes)) * stride_;
}

Value Line::Load(Value position, int lanes, Value mask) const {
  if (stride_ == 1) return (first_ + position).Load(lanes, mask);
  return first_.Gather(Offsets(position, lanes), mask);
}

Value Line::Gather(Value positions, Value mask) const {
  return first_.Gather(Cast(positions, kIndexType) * stride_, mask);
}

void Line::Store(Value position, Value value, Value mask) const {
  if (stride_ == 1) return (first_ + position).Store(value, mask);
  first_.Scatter(Offsets(position, value.lanes()), value, mask);
}

Lines::Lines(const Dims& sizes, int64_t dimension)
    : length(sizes[dimension]),
      stride(RowMajorStrides(sizes)[dimension]),
      count(Product(sizes) / length) {}

Line Lines::Get(Pointer array, Value number) const {
  Value block = number / stride * (length * stride);
  return {array + (block + number % stride), stride};
}

void AddItemStep(CpuKernel& kernel, int64_t item_count, double cycles_per_item,
                 absl::FunctionRef<void(CpuTask& task, Value item)> emit_item) {
  AddSpreadStep(kernel, item_count, static_cast<double>(item_count) * cycles_per_item, emit_item);
}

Pointer RootOperand(const CpuKernel& kernel, const CpuTask& task, int64_t i) {
  const Computation& computation = kernel.computation();
  const Instruction& parameter = computation[computation[computation.root].operands[i]];
  return task.operands[parameter.as<ParameterAttrs>().number];
}

void CopyElements(const CpuKernel& kernel, const CpuTask& task, const Lines& lines, Value line,
                  Value from, Value to) {
  for (size_t i = 0; i < task.results.size(); ++i) {
    Value element = lines.Get(RootOperand(kernel, task, i), line).Gather(from);
    lines.Get(task.results[i], line).Store(to, element);
  }
}

}  // namespace xjitc
