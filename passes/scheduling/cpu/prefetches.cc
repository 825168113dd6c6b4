#include "passes/scheduling/cpu/prefetches.h"

#include <algorithm>
#include <bit>
#include <map>

namespace xjitc {
namespace {

// Arrays that are too large for the cache are asked for ahead of time. The CPU would otherwise
// start afresh on every page, and wait for each row of a sweep.
void PlanStreams(const Nest& nest, const CpuTarget& target, LoopSchedule& schedule) {
  int axis = schedule.vector_axis;
  if (axis < 0 || schedule.tile_axis >= 0 || nest.scatter_combiner) return;
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  bool down_columns = reduced != 0 && !(reduced & AxisBit(axis));
  std::map<std::pair<bool, int64_t>, IndexExpr> ahead;  // One for each array.
  auto consider = [&](bool of_result, int64_t array, const IndexExpr& address, ElementType type) {
    AxisSet axes = nest.AxesOf(address);
    int64_t size_bytes = nest.PointCount(axes) * ByteWidth(type);
    bool is_regular = std::ranges::all_of(
        nest.List(axes), [&](int a) { return nest.Stride(address, a).has_value(); });
    int64_t stride = nest.Stride(address, axis).value_or(0);
    if (!is_regular || stride < 1 || stride > kMaxInterleave || size_bytes <= target.l2_bytes / 2)
      return;
    int64_t distance = kPageBytes / ByteWidth(type);
    if (down_columns && (axes & reduced)) {
      if (nest.axes[axis].extent <= schedule.lanes || nest.PointCount(reduced) < 8 * kSweptRows)
        return;
      schedule.sweeps = true;
      distance = kSweptRows * *nest.Stride(address, nest.axis_count() - 1);
    }
    if (stride == 1 && size_bytes > 2 * target.l2_bytes)
      ahead[{of_result, array}] = address + distance;
  };
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    consider(false, nest[id].number, nest[id].index, nest[id].type);
  }
  for (const Store& store : nest.stores) {
    if (store.inner || reduced == 0)
      consider(true, store.result, store.address, nest[store.value].type);
  }
  for (auto& [array, address] : ahead) {
    schedule.prefetches.push_back({array.first, array.second, std::move(address)});
  }
}

void PlanLookups(const Nest& nest, const CpuTarget& target, LoopSchedule& schedule) {
  auto consider = [&](bool of_result, int64_t array, const IndexExpr& address, ElementType type) {
    AxisSet picks = 0;
    address.ForEachVariable([&](int32_t id) { picks |= id < 0 ? nest[NodeOf(id)].axes : 0; });
    int axis = std::bit_width(picks & nest.LoopAxes()) - 1;
    if (axis < 0 || schedule.vector_axis <= axis || schedule.tile_axis >= 0 ||
        (schedule.lookup_axis >= 0 && axis != schedule.lookup_axis) ||
        nest.Stride(address, schedule.vector_axis) != 1 ||
        address.Range().max * ByteWidth(type) <= target.l2_bytes) {
      return;
    }
    schedule.lookup_axis = axis;
    schedule.lookups.push_back({of_result, array, address});
  };
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    consider(false, nest[id].number, nest[id].index, nest[id].type);
  }
  for (const Store& store : nest.stores)
    consider(true, store.result, store.address, nest[store.value].type);
}

}  // namespace

void PlanPrefetches(const Nest& nest, const CpuTarget& target, LoopSchedule& schedule) {
  PlanStreams(nest, target, schedule);
  PlanLookups(nest, target, schedule);
}

}  // namespace xjitc
