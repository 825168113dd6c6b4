#include "passes/scheduling/cpu/loop_schedule.h"

#include <algorithm>
#include <bit>

#include "ir/kernel/likely_stride.h"
#include "passes/common/cost_model.h"
#include "passes/scheduling/cpu/interleaving.h"
#include "passes/scheduling/cpu/prefetches.h"
#include "passes/scheduling/cpu/rows_together.h"
#include "passes/scheduling/cpu/short_rows.h"

namespace xjitc {
namespace {

// A reducer that is not known to commute keeps its order over fewer elements than this.
constexpr int64_t kMinToReorder = 64;
constexpr double kMinCyclesToPeel = 100;
constexpr int64_t kMaxUnrolledRow = 8;      // Of a scatter.
constexpr int64_t kMaxUnrolledTerms = 48;   // In nodes.
constexpr int64_t kMaxUnrolledTiles = 128;  // Likewise.

class LoopCoster {
 public:
  LoopCoster(const Nest& nest, const CpuTarget& target, int axis)
      : nest_(nest), target_(target), axis_(axis), reduced_(nest.AxesOfKind(Axis::Kind::kReduced)) {
    if (axis < 0) return;
    body_.widest = WidestLane(nest, AxisBit(axis));
    int lanes = std::min(target.vector_bytes / body_.widest, LanesWithin(2 * extent() - 1));
    // A tile's loop goes innermost, which a parallel axis of a reduction cannot.
    AxisSet tile_axes = reduced_ == 0 ? nest.AxesOfKind(Axis::Kind::kParallel) : reduced_;
    schedule_ = ScheduleAlong(nest, nest.order, axis, lanes, nest.scatter_combiner ? 0 : tile_axes);
  }

  LoopSchedule Estimate() {
    double total = Trips(nest_.LoopAxes());
    for (NodeId id : nest_.order) {
      const Node& node = nest_[id];
      bool is_reduce = node.kind == Node::Kind::kReduce;
      double cost = node.kind == Node::Kind::kLoad ? LoadCost(id) : NodeCost(nest_, node);
      double trips = Trips(is_reduce ? nest_.LoopAxes() : node.axes);
      total += cost * trips;
      if (trips == Trips(nest_.LoopAxes())) {
        body_.cost += cost;
        body_.has_math |= IsMath(nest_, node);
        if (LaneBytes(node) == body_.widest) body_.wide_cost += cost;
      }
      if (!is_reduce) continue;
      body_.accumulators += static_cast<int>(node.inputs.size() / 2);
      // A lone accumulator waits for itself, and one along the lanes must be folded in the end.
      if (axis_ < 0) total += 2 * trips;
      if (Varies(reduced_)) {
        total += (cost + 2) * std::countr_zero(static_cast<unsigned>(schedule_.lanes)) *
                 Trips(nest_.LoopAxes() & ~reduced_);
      }
    }
    for (const Store& store : nest_.stores) {
      total += StoreCost(store) * Trips(nest_.LoopAxes() & ~(store.inner ? 0 : reduced_));
    }
    if (Varies(reduced_)) total -= PlanRowsTogether(nest_, total, schedule_);
    body_.trips = Trips(nest_.LoopAxes());
    schedule_.cycles = Cycles(target_, total);
    return schedule_;
  }

  const LoopBody& body() const { return body_; }

 private:
  int64_t extent() const { return nest_.axes[axis_].extent; }
  bool Varies(AxisSet axes) const { return axis_ >= 0 && (axes & AxisBit(axis_)); }
  double ActiveLanes() const {
    return static_cast<double>(std::min<int64_t>(schedule_.lanes, extent()));
  }

  // How often something that depends on `axes` runs, once it is hoisted out of the inner loops.
  double Trips(AxisSet axes) const {
    double trips = 1;
    for (int axis : nest_.List(nest_.LoopAxes())) {
      if (axes >> axis == 0) break;
      trips *= static_cast<double>(
          CeilDiv(nest_.axes[axis].extent, axis == axis_ ? schedule_.lanes : 1));
    }
    return trips;
  }

  double LoadCost(NodeId id) {
    const Node& load = nest_[id];
    if (!Varies(nest_.AxesOf(load.index))) return 1;
    std::optional<int64_t> stride = nest_.Stride(load.index, axis_);
    if (stride == 1) return 1;
    if (stride == -1) return 2;
    if (OnlyWrap(nest_, load.index, axis_) != nullptr) return 6;
    if (stride > 0 && stride <= kMaxInterleave)
      return static_cast<double>(*stride) + (load.inputs.empty() ? 0 : 4);
    if (std::ranges::count(schedule_.transposed, id) > 0)
      return nest_.Stride(load.index, schedule_.tile_axis) == 1 ? 7 : 20;
    if (stride && IsShuffledStride(*stride) && load.inputs.empty()) return 5;
    Interval picks = nest_.PartAlong(load.index, axis_).Range();
    if (picks.max - picks.min < target_.MostLookUps(ByteWidth(load.type))) return 8;
    double cost = LikelyStride(nest_, load.index, axis_) ? 8 : 3 * ActiveLanes();
    body_.gather_cost += cost;
    return cost;
  }

  double StoreCost(const Store& store) const {
    if (!Varies(nest_.AxesOf(store.address))) return 1.5;
    std::optional<int64_t> stride = nest_.Stride(store.address, axis_);
    // A scatter takes a short row in pieces.
    if (stride == 1) return nest_.scatter_combiner && extent() < schedule_.lanes ? 4 : 1.5;
    bool interleaves =
        stride > 1 && stride <= std::ranges::count(nest_.stores, store.result, &Store::result);
    if (interleaves) return static_cast<double>(*stride);
    // A scatter gathers the old values first, and does both under a mask.
    return (nest_.scatter_combiner ? 10 : 4) * ActiveLanes();
  }

  const Nest& nest_;
  const CpuTarget& target_;
  int axis_;
  AxisSet reduced_;
  LoopSchedule schedule_;
  LoopBody body_;
};

bool CanGoAlongLanes(const Nest& nest, int axis) {
  if (nest.axes[axis].kind == Axis::Kind::kUpdates) return false;
  if (nest.axes[axis].kind != Axis::Kind::kReduced) return true;
  return nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced)) >= kMinToReorder ||
         std::ranges::none_of(nest.order,
                              [&](NodeId id) { return nest[id].combiner && !nest[id].extreme; });
}

double BytesMoved(const Nest& nest) {
  Dims bytes(nest.operand_sizes.size());
  double total = 0;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    int64_t count = nest.PointCount(nest[id].axes & nest.LoopAxes());
    bytes[nest[id].number] = std::max(bytes[nest[id].number], count * ByteWidth(nest[id].type));
  }
  for (int64_t size : bytes) total += static_cast<double>(size);
  for (const Store& store : nest.stores) {
    int64_t count = nest.PointCount(nest.AxesOf(store.address) & nest.LoopAxes());
    total += static_cast<double>(count * ByteWidth(nest[store.value].type));
  }
  return total;
}

// A few scalar steps of a scatter, such as x, y and z, or a few vectors or tiles of each row of a
// sum.
bool IsLastLoopShort(const Nest& nest, const LoopSchedule& schedule) {
  int last = nest.axis_count() - 1;
  if (last < 1) return false;
  if (schedule.tile_axis == last && nest.axes[last].kind == Axis::Kind::kReduced)
    return nest.axes[last].extent * std::ssize(nest.InnerNodes()) <= kMaxUnrolledTiles;
  int64_t trips = nest.axes[last].extent / schedule.Step(last);
  if (schedule.vector_axis < 0) return nest.scatter_combiner && trips <= kMaxUnrolledRow;
  return schedule.result_axis >= 0 && trips * std::ssize(nest.InnerNodes()) <= kMaxUnrolledTerms;
}

// The conditions of a thin border are costly where masks have no registers of their own.
void PlanPeeling(const Nest& nest, const CpuTarget& target, LoopSchedule& schedule) {
  int axis = schedule.vector_axis;
  if (axis < 0 || schedule.tile_axis >= 0 || target.is_avx512() ||
      schedule.cycles < kMinCyclesToPeel)
    return;
  int64_t lanes = schedule.lanes;
  int64_t vectors = nest.axes[axis].extent / lanes;
  if (vectors < 2) return;
  IndexExpr inside = IndexExpr::Variable(axis, std::max<int64_t>(vectors - 2, 1) * lanes) + lanes;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kInRange)) {
    const Node& test = nest[id];
    int64_t stride = nest.Stride(test.index, axis).value_or(0);
    if (stride == 0) continue;
    Interval range = (test.index - nest.Coordinate(axis) * stride + inside * stride).Range();
    if (bool holds = range.Within(0, test.number);
        holds || range.max < 0 || range.min > test.number)
      schedule.known_inside.emplace_back(id, holds);
  }
}

}  // namespace

LoopSchedule ScheduleLoops(const Nest& nest, const CpuTarget& target, int lanes) {
  // An axis that can hold the lanes asked for comes first, so that stored choices outlive
  // estimates.
  auto rank = [&](int axis) {
    bool is_too_short = lanes > (axis < 0 ? 1 : LanesWithin(2 * nest.axes[axis].extent - 1));
    return std::pair(is_too_short, LoopCoster(nest, target, axis).Estimate().cycles);
  };
  int best_axis = -1;
  std::pair best_rank = rank(-1);
  for (int axis : nest.List(lanes == 1 ? 0 : nest.LoopAxes())) {
    if (!CanGoAlongLanes(nest, axis)) continue;
    if (std::pair own = rank(axis); own <= best_rank) {
      best_axis = axis;
      best_rank = own;
    }
  }
  LoopCoster coster(nest, target, best_axis);
  LoopSchedule schedule = coster.Estimate();
  std::optional<LoopSchedule> rows = ScheduleShortRows(nest, target);
  double waiting = best_axis >= 0 && coster.body().cost >= kLongBody
                       ? WaitingFactor(CeilDiv(nest.axes[best_axis].extent, schedule.lanes))
                       : 1;
  if (rows && (lanes == 0 || lanes == rows->lanes) && rows->cycles < waiting * schedule.cycles) {
    schedule = *std::move(rows);
  } else {
    if (best_axis >= 0) Interleave(nest, coster.body(), target, lanes, schedule);
    schedule.unrolls_last = IsLastLoopShort(nest, schedule);
    schedule.unrolls_tile |= schedule.unrolls_last && schedule.tile_axis >= 0;
    PlanPeeling(nest, target, schedule);
  }
  PlanPrefetches(nest, target, schedule);
  schedule.cycles = std::max(schedule.cycles, Cycles(target, 0, BytesMoved(nest)));
  return schedule;
}

LoopSchedule ScheduleAlong(const Nest& nest, const std::vector<NodeId>& nodes, int vector_axis,
                           int lanes, AxisSet tile_axes) {
  LoopSchedule schedule{vector_axis, lanes};
  if (lanes < kMinTile) return schedule;
  for (int axis : nest.List(tile_axes & ~AxisBit(vector_axis))) {
    std::vector<NodeId> loads = nodes;
    std::erase_if(loads, [&](NodeId id) {
      const Node& node = nest[id];
      return node.kind != Node::Kind::kLoad || !node.inputs.empty() ||
             !IsTileStride(nest.Stride(node.index, axis)) ||
             nest.Stride(node.index, vector_axis).value_or(0) <= kMaxInterleave;
    });
    if (nest.axes[axis].extent < kMinTile || loads.size() <= schedule.transposed.size()) continue;
    schedule.transposed = std::move(loads);
    schedule.tile_axis = axis;
    schedule.unrolls_tile = nodes.size() <= 2;
    schedule.tile = std::min({lanes, kMaxTile, LanesWithin(nest.axes[axis].extent)});
  }
  return schedule;
}

}  // namespace xjitc
