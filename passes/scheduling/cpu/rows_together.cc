#include "passes/scheduling/cpu/rows_together.h"

#include <cmath>

#include "passes/common/cost_model.h"
#include "passes/scheduling/cpu/interleaving.h"

namespace xjitc {
namespace {

constexpr double kMinSaving = 0.04;
// With less to gain, rows that have loads in common rather share those.
constexpr double kMinSavingOverSharing = 0.1;

bool HaveLoadsInCommon(const Nest& nest, int axis) {
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  return std::ranges::any_of(nest.NodesOfKind(Node::Kind::kLoad), [&](NodeId id) {
    return (nest[id].axes & reduced) && !(nest[id].axes & AxisBit(axis));
  });
}

// Of what follows the sums, as far as vectors along `axis` would make it cheaper.
int FinishingCost(const Nest& nest, int axis) {
  const std::vector<NodeId> inner = nest.InnerNodes();
  int cost = 0;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    bool gathers = node.kind == Node::Kind::kLoad && nest.Stride(node.index, axis) != 1;
    if ((node.axes & AxisBit(axis)) && !gathers && !std::ranges::binary_search(inner, id))
      cost += NodeCost(nest, node);
  }
  return cost;
}

}  // namespace

double PlanRowsTogether(const Nest& nest, double cost, LoopSchedule& schedule) {
  AxisSet parallel = nest.AxesOfKind(Axis::Kind::kParallel);
  if (parallel == 0) return 0;
  int axis = nest.List(parallel).back();
  int64_t rows = nest.axes[axis].extent;
  for (const Store& store : nest.stores) {
    if (!store.inner && nest.Stride(store.address, axis) != 1) return 0;
  }
  int lanes = std::min(schedule.lanes, LanesWithin(rows));
  int folding = 0;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kReduce)) {
    const Node& reduce = nest[id];
    if (nest[reduce.inputs[0]].type == kPred) return 0;  // One instruction folds those.
    // Without an identity, lanes that no term has reached hold nothing.
    if (reduce.combiner && !reduce.extreme)
      lanes = std::min(lanes, LanesWithin(nest.axes[schedule.vector_axis].extent));
    folding += NodeCost(nest, reduce) + 2;
  }
  int finishing = FinishingCost(nest, axis);
  double saving = (folding * (std::log2(lanes) - 1) + finishing * (1 - 1.0 / lanes)) *
                  static_cast<double>(nest.PointCount(parallel));
  double least = HaveLoadsInCommon(nest, axis) ? kMinSavingOverSharing : kMinSaving;
  if (lanes < kMinTile || saving < least * cost) return 0;
  int registers = finishing >= OpCost(kExp, kF32) ? 2 : 1;
  schedule.result_axis = axis;
  schedule.result_lanes = std::min(lanes * registers, LanesWithin(std::min(rows, kRowsPerBlock)));
  schedule.folded_lanes = lanes;
  return saving;
}

}  // namespace xjitc
