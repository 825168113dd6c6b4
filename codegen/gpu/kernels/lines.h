// An array seen as lines along one of its dimensions, as a scan or a sort sees it.

#pragma once

#include "codegen/gpu/kernel_plan.h"

namespace xjitc::gpu {

struct Lines {
  static Lines Along(const Dims& dims, int64_t dimension) {
    return {.count = Product(dims) / dims[dimension],
            .length = dims[dimension],
            .spacing = RowMajorStrides(dims)[dimension]};
  }

  Value Offset(Value line, Value position) const {
    Value outer = line / spacing;
    Value row = Cast(outer, kIndexType) * length + Cast(position, kIndexType);
    return row * spacing + Cast(line - outer * spacing, kIndexType);
  }

  int64_t count = 1;
  int64_t length = 1;
  int64_t spacing = 1;  // Between the elements of a line.
};

// The array that operand `position` of the root of `kernel` is a parameter for.
inline int OperandNumber(const Computation& kernel, size_t position) {
  return static_cast<int>(
      kernel[kernel[kernel.root].operands[position]].as<ParameterAttrs>().number);
}

}  // namespace xjitc::gpu
