// Reaches the arrays of a sort.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "codegen/emit/lines.h"
#include "ir/kernel/body.h"

namespace xjitc {

inline Line InputLine(const SortBody& sort, const CpuTask& task, size_t array, Value line) {
  return LineOf(sort.lines, task.operands[sort.arrays[array].operand], line);
}

// Copies the element at `from` in a line of each array to `to` in its result.
inline void CopyElements(const SortBody& sort, const CpuTask& task, Value line, Value from,
                         Value to) {
  for (size_t i = 0; i < sort.arrays.size(); ++i) {
    Value element = InputLine(sort, task, i, line).Gather(from);
    LineOf(sort.lines, task.results[i], line).Store(to, element);
  }
}

}  // namespace xjitc
