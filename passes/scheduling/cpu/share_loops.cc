#include "passes/scheduling/cpu/share_loops.h"

#include <algorithm>
#include <bit>

#include "passes/scheduling/cpu/keeps.h"

namespace xjitc {
namespace {

// No running float sum takes more terms than this.
constexpr int64_t kMaxRunningSum = 256;
constexpr int64_t kMaxRunningSums = 4;
// A kernel in a loop is written out in full up to this many nodes.
constexpr int64_t kMaxUnrolledNodes = 600;
// Every task of a scatter reads every index, so it needs this many bytes of each row to be worth
// having.
constexpr int64_t kRowBytesPerTask = 64;
constexpr int64_t kMaxScatterTasks = 16;
constexpr int64_t kLeastRunOfCell = 16;
constexpr int64_t kGoodRunOfCell = 512;

int64_t Trips(const Loops& loops, AxisSet axes) {
  int64_t trips = 1;
  for (int axis : loops.nest.List(axes)) {
    bool is_in_lanes = axis == loops.order.vector_axis || axis == loops.order.row_axis;
    trips *= CeilDiv(loops.nest.axes[axis].extent, is_in_lanes ? loops.order.Step(axis) : 1);
  }
  return trips;
}

// Nothing, unless it is a scatter of whole rows that is large enough to be split.
std::optional<Loops::ByRows> ShareRows(const Nest& nest, int64_t budget) {
  AxisSet updates = nest.AxesOfKind(Axis::Kind::kUpdates);
  AxisSet row_axes = nest.LoopAxes() & ~updates;
  // The axes of the updates come first, and the rest stay within one row.
  if (!nest.scatter_combiner || updates == 0 || (updates & (updates + 1)) != 0) return std::nullopt;
  const Store& store = nest.stores[0];
  auto pick = std::ranges::find_if(store.address.terms(), [](const IndexExpr::Term& term) {
    return term.atom->is_variable() && term.atom->variable < 0;
  });
  if (pick == store.address.terms().end()) return std::nullopt;
  int64_t rows = pick->atom->range.max + 1;
  IndexExpr row = IndexExpr::Variable(pick->atom->variable, rows);
  if (!(store.address - row * pick->coefficient).Range().Within(0, pick->coefficient - 1) ||
      (nest.AxesOf(row) & row_axes)) {
    return std::nullopt;
  }
  int64_t row_bytes = nest.PointCount(row_axes) * ByteWidth(nest[store.value].type);
  int64_t tasks = std::min({budget, row_bytes / kRowBytesPerTask, rows, kMaxScatterTasks}) / 2 * 2;
  if (tasks == 0) return std::nullopt;
  return Loops::ByRows{row, CeilDiv(rows, tasks), tasks};
}

// A scatter comes back to its lines again and again, so two tasks must not write in the same one.
AxisSet AxesToCut(const Loops& loops) {
  const Nest& nest = loops.nest;
  AxisSet axes = nest.AxesOfKind(Axis::Kind::kParallel);
  if (nest.AxesOfKind(Axis::Kind::kUpdates) == 0) return axes;
  const Store& store = nest.stores[0];
  for (int axis : nest.List(axes)) {
    int64_t stride = nest.Stride(store.address, axis).value_or(kCacheLineBytes);
    if (stride * loops.order.Step(axis) * ByteWidth(nest[store.value].type) < kCacheLineBytes)
      axes &= ~AxisBit(axis);
  }
  return axes;
}

// Where each column of a scatter has indices of its own, a cell of columns walks down all the rows
// of those and of the updates. It needs a long run of each.
int64_t MostCellsOfScatter(const Nest& nest, AxisSet axes, const CpuTarget& target) {
  AxisSet updates = nest.AxesOfKind(Axis::Kind::kUpdates);
  int last = nest.axis_count() - 1;
  if (updates == 0 || !(axes & AxisBit(last)) || nest.Stride(nest.stores[0].address, last))
    return INT64_MAX;
  AxisSet outer = axes & (AxisBit(std::countr_zero(updates)) - 1);
  int64_t run = nest.PointCount(axes & ~outer);
  int64_t for_threads = std::clamp<int64_t>(run / kLeastRunOfCell, 1, target.likely_threads);
  return nest.PointCount(outer) * std::max(run / kGoodRunOfCell, for_threads);
}

// How many blocks the terms of each result must be cut into.
int64_t BlockCount(const Loops& loops) {
  const Nest& nest = loops.nest;
  int64_t trips = Trips(loops, nest.AxesOfKind(Axis::Kind::kReduced));
  if (loops.order.sweeps) return trips / kSweptRows;
  bool sums_floats = std::ranges::any_of(nest.NodesOfKind(Node::Kind::kReduce), [&](NodeId id) {
    return nest[id].opcode != kMaximum && nest[id].opcode != kMinimum && !nest[id].extreme &&
           IsFloat(nest[nest[id].inputs[0]].type);
  });
  return sums_floats ? CeilDiv(trips, kMaxRunningSum) : 1;
}

int RunningSums(const Loops& loops) {
  const Nest& nest = loops.nest;
  std::vector<NodeId> reduces = nest.NodesOfKind(Node::Kind::kReduce);
  auto is_float_sum = [&](NodeId id) {
    return nest[id].opcode == kAdd && IsFloat(nest[nest[id].inputs[0]].type);
  };
  if (reduces.empty() || !std::ranges::all_of(reduces, is_float_sum)) return 1;
  int64_t sums = std::ssize(reduces) * Trips(loops, nest.AxesOfKind(Axis::Kind::kParallel));
  int64_t terms = Trips(loops, nest.AxesOfKind(Axis::Kind::kReduced));
  return FloorPowerOfTwo(std::max<int64_t>(std::min(kMaxRunningSums / sums, terms / 2), 1));
}

void ShareTerms(Loops& loops, int64_t budget, const CpuSite& site) {
  const Nest& nest = loops.nest;
  const LoopSchedule& order = loops.order;
  AxisSet parallel = nest.AxesOfKind(Axis::Kind::kParallel);
  int64_t blocks = BlockCount(loops);
  int64_t missing = budget / loops.cells.count();
  if (blocks == 1 && missing < 2) return;
  if (order.sweeps) {  // Rows are cut before columns.
    AxisSet leading = parallel & (AxisBit(order.vector_axis) - 1);
    missing = std::min(CeilDiv(budget, nest.PointCount(leading)), CeilDiv(blocks, 8));
    missing = missing > 1 ? missing / 2 * 2 : 1;
    loops.cells = CutIntoCells(nest, parallel, order, budget / missing / 2);
  }
  // Blocks are summed in turn as well, so there must not be too many for each part.
  int64_t parts = std::max({missing, CeilDiv(blocks, kMaxRunningSum), int64_t{1}});
  Cells terms =
      CutIntoCells(nest, nest.AxesOfKind(Axis::Kind::kReduced), order, std::max(blocks, parts));
  if (terms.count() == 1) return;
  parts = std::min(parts, terms.count());
  loops.order.result_axis = -1;
  double cycles = 4.0 * static_cast<double>(parts * Trips(loops, parallel));
  loops.parts = {parts, terms, CutIntoCells(nest, parallel, order, site.TaskBudget(cycles))};
}

}  // namespace

Loops ShareLoops(Nest piece, LoopSchedule order, const CpuSite& site) {
  Loops loops{std::move(piece), std::move(order)};
  const Nest& nest = loops.nest;
  if (nest.stores.empty()) return loops;
  bool reduces = !nest.NodesOfKind(Node::Kind::kReduce).empty();
  int64_t budget =
      reduces ? site.TaskBudget(loops.order.cycles) : site.FreeTaskBudget(loops.order.cycles);
  loops.rows = ShareRows(nest, budget);
  if (loops.rows) return loops;
  AxisSet axes = AxesToCut(loops);
  loops.cells = CutIntoCells(nest, axes, loops.order,
                             std::min(budget, MostCellsOfScatter(nest, axes, site.target)));
  if (reduces) ShareTerms(loops, budget, site);
  int64_t most_trips = kMaxUnrolledNodes / std::max<int64_t>(std::ssize(nest.order), 1);
  loops.in_registers = site.is_inlined && !loops.parts && loops.order.row_axis < 0 &&
                       Trips(loops, nest.LoopAxes()) <= most_trips;
  if (loops.in_registers) loops.running_sums = RunningSums(loops);
  PlanKeeps(loops);
  return loops;
}

}  // namespace xjitc
