// What sorts and scans share: each works on the lines of an array along one dimension.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "codegen/emit/lines.h"

namespace xjitc {

// `AddSpreadStep`, by the cost of one item.
void AddItemStep(CpuKernel& kernel, int64_t item_count, double cycles_per_item,
                 absl::FunctionRef<void(CpuTask& task, Value item)> emit_item);

// Where the root's operand `i`, which is a parameter, lies.
Pointer RootOperand(const CpuKernel& kernel, const CpuTask& task, int64_t i);

// Copies the element at `from` in a line of each of the root's operands to `to` in its result.
void CopyElements(const CpuKernel& kernel, const CpuTask& task, const Lines& lines, Value line,
                  Value from, Value to);

}  // namespace xjitc
