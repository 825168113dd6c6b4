// Numbers the points of some of a nest's axes, so that threads with neighbouring numbers touch
// neighbouring memory.

#pragma once

#include <optional>

#include "ir/kernel/nest.h"

namespace xjitc::gpu {

struct Sweep {
  // In row-major order, except that `fastest` goes last if it is one of `set`.
  Sweep(const Nest& nest, AxisSet set, std::optional<int> fastest = std::nullopt);

  int64_t size() const { return Product(extents); }
  bool ends_with(std::optional<int> axis) const { return !axes.empty() && axes.back() == axis; }
  // The most lanes, up to the power of two `limit`, whose vectors fill the last axis exactly.
  int FitLanes(int limit) const;

  std::vector<int> axes;
  Dims extents;
};

}  // namespace xjitc::gpu
