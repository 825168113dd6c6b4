// The order in memory of an array's dimensions, also where its shape leaves the layout unstated.

#pragma once

#include "ir/hlo/shape.h"

namespace xjitc {

// From the slowest dimension to the fastest.
inline Dims MemoryOrder(const Shape& shape) {
  if (shape.layout.empty()) return Sequence(0, shape.rank());
  return {shape.layout.rbegin(), shape.layout.rend()};
}

// From the fastest to the slowest, as HLO writes a layout.
inline Dims MinorToMajor(const Shape& shape) {
  Dims order = MemoryOrder(shape);
  return {order.rbegin(), order.rend()};
}

}  // namespace xjitc
