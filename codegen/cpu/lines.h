// What sorts and scans share: each works on the lines of an array along one dimension.

#pragma once

#include "codegen/cpu/cpu_kernel.h"

namespace xjitc {

// One line of an array.
class Line {
 public:
  Line(Pointer first, int64_t stride) : first_(first), stride_(stride) {}

  Value Load(Value position, int lanes = 1, Value mask = {}) const;
  Value Gather(Value positions, Value mask = {}) const;
  void Store(Value position, Value value, Value mask = {}) const;

 private:
  Value Offsets(Value position, int lanes) const;

  Pointer first_;
  int64_t stride_;
};

struct Lines {
  Lines(const Dims& sizes, int64_t dimension);
  // Lines are numbered in row-major order.
  Line Get(Pointer array, Value number) const;

  int64_t length;
  int64_t stride;  // Between the elements of a line.
  int64_t count;
};

// `AddSpreadStep`, by the cost of one item.
void AddItemStep(CpuKernel& kernel, int64_t item_count, double cycles_per_item,
                 absl::FunctionRef<void(CpuTask& task, Value item)> emit_item);

// Where the root's operand `i`, which is a parameter, lies.
Pointer RootOperand(const CpuKernel& kernel, const CpuTask& task, int64_t i);

// Copies the element at `from` in a line of each of the root's operands to `to` in its result.
void CopyElements(const CpuKernel& kernel, const CpuTask& task, const Lines& lines, Value line,
                  Value from, Value to);

}  // namespace xjitc
