#include "passes/scheduling/cpu/short_rows.h"

#include <algorithm>
#include <bit>

#include "passes/common/cost_model.h"
#include "passes/scheduling/cpu/interleaving.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxRegisters = 8;
// Of one trip, in instructions. More would take too long to compile.
constexpr double kMaxTripCost = 1600;
// Fewer than `kMinShortRows` will do where each is costly, or outer loops make them many.
constexpr int64_t kMinCostlyRows = 8;
constexpr int64_t kManyRows = 1024;
constexpr double kWaitForSum = 12;  // Of the trip before.
// A longer trip must gain this much.
constexpr double kMinGain = 1.03;

// Whether its terms may be taken in any order, into any number of partial results.
bool CanBeSplit(const Nest& nest, const Node& reduce) {
  auto is_constant = [&](NodeId id) { return nest[id].kind == Node::Kind::kConstant; };
  if (!reduce.extreme) return reduce.combiner == nullptr;
  return is_constant(reduce.inputs[0]) && is_constant(reduce.inputs[1]);
}

class RowCoster {
 public:
  RowCoster(const Nest& nest, const CpuTarget& target, int axis, int row_axis)
      : nest_(nest),
        target_(target),
        axis_(axis),
        row_axis_(row_axis),
        width_(nest.axes[axis].extent),
        height_(nest.axes[row_axis].extent),
        lanes_(target.vector_bytes / WidestLane(nest, AxisBit(axis) | AxisBit(row_axis))) {
    for (NodeId id : nest.NodesOfKind(Node::Kind::kReduce))
      sums_ += std::ssize(nest[id].inputs) / 2;
  }

  std::optional<LoopSchedule> Choose() const {
    std::optional<LoopSchedule> best;
    for (int rows = 1; 2 * rows <= height_ && Registers(rows) <= MostRegisters(); ++rows) {
      std::optional<double> cost = Cost(rows);
      if (!cost || (best && Cycles(target_, *cost) * kMinGain > best->cycles)) continue;
      best = {.vector_axis = axis_,
              .lanes = static_cast<int>(CeilPowerOfTwo(width_)),
              .row_axis = row_axis_,
              .rows = rows,
              .cycles = Cycles(target_, *cost)};
    }
    return best;
  }

 private:
  // LLVM drops the idle registers of a vector, unless a loop carries them.
  int64_t Registers(int rows) const {
    return CeilDiv(sums_ > 0 ? CeilPowerOfTwo(rows * width_) : rows * width_, lanes_);
  }

  int64_t MostRegisters() const {
    int64_t most = std::min<int64_t>(kMaxRegisters, (target_.is_avx512() ? 256 : 64) / lanes_);
    return sums_ > 0 ? std::min(most, target_.vector_registers * 5 / 8 / sums_) : most;
  }

  // For each register. Nothing, if it would take a gather.
  std::optional<double> LoadCost(const Node& load, int rows) const {
    std::optional<int64_t> step = nest_.Stride(load.index, axis_);
    std::optional<int64_t> row_step = nest_.Stride(load.index, row_axis_);
    if (!step || !row_step) return std::nullopt;
    std::optional<int64_t> stride =
        rows == 1 ? step : nest_.JointStride(load.index, row_axis_, axis_);
    // Without registers for them, LLVM packs and unpacks masks of this width.
    bool is_masked = !load.inputs.empty() && (nest_[load.inputs[0]].axes & AxisBit(row_axis_));
    if (stride == 0 || stride == 1) return is_masked && rows > 1 && !target_.is_avx512() ? 10 : 1;
    if (rows == 1 || !load.inputs.empty()) return std::nullopt;
    if (step == 1 && width_ % lanes_ == 0) return 1;  // Each register lies within a row.
    int64_t last_row = std::min<int64_t>(rows - 1, CeilDiv(lanes_ - 1, width_));
    int64_t window = last_row * std::abs(*row_step) + (width_ - 1) * std::abs(*step) + 1;
    if (window > 2 * lanes_) return std::nullopt;
    return window <= lanes_ || target_.is_avx512() ? 2 : 5;
  }

  // Of one trip of the innermost loop.
  std::optional<double> TripCost(int rows) const {
    double cost = 0;
    bool has_math = false;
    for (NodeId id : nest_.order) {
      const Node& node = nest_[id];
      std::optional<double> own =
          node.kind == Node::Kind::kLoad ? LoadCost(node, rows) : NodeCost(nest_, node);
      if (!own) return std::nullopt;
      if (!(node.axes & AxisBit(row_axis_)) && node.kind != Node::Kind::kReduce) continue;
      cost += *own;
      has_math |= IsMath(nest_, node);
    }
    double overhead = 2;
    bool is_total = nest_.axes[axis_].kind == Axis::Kind::kReduced;
    for (const Store& store : nest_.stores) {
      if (sums_ > 0 && !store.inner) continue;
      if (nest_.JointStride(store.address, row_axis_, axis_) != 1) return std::nullopt;
      cost += 1.5;
      if (rows * width_ % lanes_ != 0) overhead += 2;  // It ends within a register.
    }
    if (is_total && !std::has_single_bit<uint64_t>(rows * width_))
      overhead += static_cast<double>(sums_);
    double work = cost * static_cast<double>(Registers(rows));
    if (rows > 1 && work > kMaxTripCost) return std::nullopt;
    double waiting = has_math || cost >= kLongBody ? work * WaitingFactor(Registers(rows)) : 0;
    return std::max({work + overhead, waiting, sums_ > 0 ? kWaitForSum + work / 2 : 0});
  }

  std::optional<double> Cost(int rows) const {
    std::optional<double> trip = TripCost(rows);
    if (!trip) return std::nullopt;
    double rest = TripCost(1).value_or(*trip) * static_cast<double>(height_ % rows);
    int64_t trips = height_ / rows;
    double column = *trip * static_cast<double>(trips) + rest;
    AxisSet others = nest_.LoopAxes() & ~AxisBit(axis_) & ~AxisBit(row_axis_);
    AxisSet parallel = nest_.AxesOfKind(Axis::Kind::kParallel);
    double folding = 3.0 * static_cast<double>(sums_ * rows * CeilDiv(width_, lanes_) *
                                               nest_.PointCount(others & parallel));
    return column * static_cast<double>(nest_.PointCount(others)) + folding;
  }

  const Nest& nest_;
  const CpuTarget& target_;
  int axis_;
  int row_axis_;
  int64_t width_;
  int64_t height_;
  int lanes_;  // Of a register.
  int64_t sums_ = 0;
};

}  // namespace

std::optional<LoopSchedule> ScheduleShortRows(const Nest& nest, const CpuTarget& target) {
  AxisSet parallel = nest.AxesOfKind(Axis::Kind::kParallel);
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  std::vector<NodeId> reduces = nest.NodesOfKind(Node::Kind::kReduce);
  if (std::popcount(nest.LoopAxes()) < 2 || nest.scatter_combiner || !nest.limits.empty() ||
      reduces.empty() != (reduced == 0) ||
      !std::ranges::all_of(reduces, [&](NodeId id) { return CanBeSplit(nest, nest[id]); })) {
    return std::nullopt;
  }
  std::optional<LoopSchedule> best;
  bool is_costly =
      TotalCost(nest) >= kLongBody * static_cast<double>(nest.PointCount(nest.LoopAxes()));
  auto consider = [&](int axis, int row_axis) {
    bool has_much_work =
        is_costly || nest.PointCount(nest.LoopAxes() & ~AxisBit(axis)) >= kManyRows;
    if (nest.axes[row_axis].extent < (has_much_work ? kMinCostlyRows : kMinShortRows)) return;
    std::optional<LoopSchedule> own = RowCoster(nest, target, axis, row_axis).Choose();
    if (own && (!best || own->cycles < best->cycles)) best = own;
  };
  int last = nest.axis_count() - 1;
  if (nest.axes[last - 1].kind == nest.axes[last].kind) consider(last, last - 1);
  if (parallel != 0 && reduced != 0) consider(nest.List(parallel).back(), last);
  return best;
}

}  // namespace xjitc
