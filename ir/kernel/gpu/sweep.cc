#include "ir/kernel/gpu/sweep.h"

#include <algorithm>
#include <numeric>

namespace xjitc::gpu {

Sweep::Sweep(const Nest& nest, AxisSet set, std::optional<int> fastest) : axes(nest.List(set)) {
  std::ranges::stable_partition(axes, [&](int axis) { return axis != fastest; });
  for (int axis : axes) extents.push_back(nest.axes[axis].extent);
}

int Sweep::FitLanes(int limit) const {
  return axes.empty() ? 1 : static_cast<int>(std::gcd(extents.back(), limit));
}

}  // namespace xjitc::gpu
