#include "passes/scheduling/cpu/keeps.h"

#include <bit>

namespace xjitc {
namespace {

// Fewer do not repay a branch that is hard to predict.
constexpr int64_t kMinPointsToSkip = 256;

std::vector<Loops::Keep> KeepsOf(const Nest& nest, const Store& store) {
  const Node& select = nest[store.value];
  std::vector<Loops::Keep> keeps;
  if (!select.IsOp(kSelect)) return keeps;
  for (int input : {1, 2}) {
    const Node& arm = nest[select.inputs[input]];
    if (arm.kind == Node::Kind::kLoad && arm.inputs.empty() && arm.index == store.address)
      keeps.push_back({arm.number, {select.inputs[0], input == 1}});
  }
  return keeps;
}

}  // namespace

void PlanKeeps(Loops& loops) {
  const Nest& nest = loops.nest;
  const LoopSchedule& order = loops.order;
  if (nest.LoopAxes() != nest.AxesOfKind(Axis::Kind::kParallel) || nest.scatter_combiner ||
      loops.in_registers || order.vector_axis < 0 || order.tile_axis >= 0) {
    return;
  }
  std::vector<std::vector<Loops::Keep>> keeps;
  AxisSet varying = 0;
  for (const Store& store : nest.stores) {
    if (keeps.emplace_back(KeepsOf(nest, store)).empty()) return;
    varying |= nest[keeps.back()[0].gate.condition].axes;
  }
  AxisSet outer = nest.LoopAxes() & (AxisBit(std::bit_width(varying)) - 1);
  if ((outer & AxisBit(order.vector_axis)) ||
      (order.row_axis >= 0 && (outer & AxisBit(order.row_axis))) ||
      nest.PointCount(nest.LoopAxes() & ~outer) < kMinPointsToSkip) {
    return;
  }
  loops.keeps = std::move(keeps);
  loops.tested_axes = std::popcount(outer);
}

}  // namespace xjitc
