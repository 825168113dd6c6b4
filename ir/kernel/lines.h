// An array seen as lines along one of its dimensions, as a scan, a sort or an FFT sees it.

#pragma once

#include "ir/support/dims.h"

namespace xjitc {

// Lines are numbered in row-major order.
struct Lines {
  static Lines Along(const Dims& dims, int64_t dimension) {
    return {Product(dims) / dims[dimension], dims[dimension], RowMajorStrides(dims)[dimension]};
  }

  int64_t count = 1;
  int64_t length = 1;
  int64_t stride = 1;  // Between the elements of a line.
};

}  // namespace xjitc
