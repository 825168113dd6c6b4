#include "codegen/gpu/kernels/sweep.h"

#include <algorithm>
#include <numeric>

#include "passes/nest/cost.h"

namespace xjitc::gpu {

Sweep::Sweep(const Nest& nest, AxisSet axes, std::optional<int> fastest) : axes_(nest.List(axes)) {
  std::ranges::stable_partition(axes_, [&](int axis) { return axis != fastest; });
  for (int axis : axes_) extents_.push_back(nest.axes[axis].extent);
}

int Sweep::FitLanes(int limit) const {
  return axes_.empty() ? 1 : static_cast<int>(std::gcd(extents_.back(), limit));
}

void Sweep::Bind(NestEvaluator& evaluator, Value number, int lanes) const {
  for (size_t i = axes_.size(); i-- > 0; lanes = 1) {
    Value coordinate = number;
    if (i > 0) {
      number = number / (extents_[i] / lanes);
      coordinate = coordinate - number * (extents_[i] / lanes);
    }
    coordinate = Cast(coordinate, kIndexType);
    if (lanes == 1) {
      evaluator.Bind(axes_[i], coordinate);
    } else {
      evaluator.BindAlignedLanes(axes_[i], coordinate * lanes, lanes);
    }
  }
}

std::optional<int> ContiguousAxis(const Nest& nest, const IndexExpr& index) {
  std::optional<int> found;
  for (int axis : nest.List(nest.LoopAxes())) {
    if (std::abs(nest.Stride(index, axis).value_or(0)) != 1) continue;
    // A sliding window steps along two axes alike.
    if (!found || nest.axes[axis].extent >= nest.axes[*found].extent) found = axis;
  }
  return found;
}

std::optional<int> ContiguousAxisOfLoads(const Nest& nest, const std::vector<NodeId>& nodes) {
  std::optional<int> found;
  int64_t largest = 0;
  for (NodeId id : nest.Needed(nodes)) {
    const Node& node = nest[id];
    if (node.kind != Node::Kind::kLoad) continue;
    std::optional<int> axis = ContiguousAxis(nest, node.index);
    int64_t size_bytes = nest.PointCount(node.axes) * ByteWidth(node.type);
    if (axis && size_bytes > largest) std::tie(found, largest) = std::pair(axis, size_bytes);
  }
  return found;
}

int PreferredLanes(const Nest& nest) {
  // Beyond this, a thread is bound by arithmetic and short of registers.
  constexpr int kMaxVectorCost = 1024;
  constexpr int kMaxVectorLoads = 64;
  auto moves_with_all = [&](AxisSet axes) { return (nest.LoopAxes() & ~axes) == 0; };
  int widest = 2;
  int cost = 0;
  int loads = 0;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    cost += NodeCost(nest, node);
    if (node.kind != Node::Kind::kLoad || node.axes == 0) continue;
    ++loads;
    if (moves_with_all(node.axes)) widest = std::max(widest, ByteWidth(node.type));
  }
  for (const Store& store : nest.stores) {
    if (!moves_with_all(nest.AxesOf(store.address))) continue;
    widest = std::max(widest, ByteWidth(nest[store.value].type));
  }
  int lanes = kVectorBytes / widest;
  while (lanes > 1 && (lanes * cost > kMaxVectorCost || lanes * loads > kMaxVectorLoads)) {
    lanes /= 2;
  }
  return lanes;
}

}  // namespace xjitc::gpu
