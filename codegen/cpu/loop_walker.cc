#include "codegen/cpu/loop_walker.h"

#include <algorithm>
#include "codegen/cpu/live_box.h"

namespace xjitc {
namespace {

constexpr int kMaxOddLanes = 8;

// How far ahead rows that data picks are fetched, and how much of each.
constexpr int64_t kRowsAhead = 16;
constexpr int64_t kLinesAhead = 4;

AxisRange FromZero(Emitter& emitter, int64_t length) {
  return {emitter.Index(0), emitter.Index(length), length};
}

Value Lesser(Value a, ValueOrNumber b) { return Select(a < b, a, b); }

}  // namespace

AxisRanges CellRanges(const Cells& cells, Value number, const NestEvaluator* at) {
  AxisRanges ranges;
  Value rest = Cast(number, kU64);
  for (const Cells::Cut& cut : cells.cuts | std::views::reverse) {
    Value digit = Cast(&cut == &cells.cuts.front() ? rest : rest % cut.count, kIndexType);
    rest = rest / cut.count;
    AxisRange& range = ranges[cut.axis];
    if (at != nullptr && !at->nest().LimitsOf(cut.axis).empty()) {
      Value steps = CeilDiv(LiveExtent(*at, cut.axis), cut.step);
      range = {RunStart(digit, cut.count, steps) * cut.step,
               Lesser(RunStart(digit + 1, cut.count, steps) * cut.step, cut.extent)};
      continue;
    }
    range.begin = RunStart(digit, cut.count, cut.step_count()) * cut.step;
    if (cut.extent % (cut.count * cut.step) == 0) {
      range.length = cut.extent / cut.count;
      range.end = range.begin + range.length;
      continue;
    }
    range.end = Select(Eq(digit, cut.count - 1), cut.extent,
                       RunStart(digit + 1, cut.count, cut.step_count()) * cut.step);
  }
  return ranges;
}

Value IsNeeded(const NestEvaluator& at, const AxisRanges& ranges) {
  Value is_needed = at.emitter().Constant(kPred, 1);
  for (const auto& [axis, range] : ranges) {
    if (!at.nest().LimitsOf(axis).empty())
      is_needed = is_needed & (range.begin < LiveExtent(at, axis));
  }
  return is_needed;
}

void LoopWalker::Walk(const NestEvaluator& outer, const std::vector<int>& axes,
                      const std::vector<NodeId>& needed, Body body) {
  LoopWalker walker(schedule_, ranges_, in_registers_);  // `body` may start another walk.
  walker.needed_ = &needed;
  walker.body_ = &body;
  NestEvaluator at = outer;
  if (in_registers_) at.KeepInRegisters();
  walker.WalkFrom(std::move(at), axes);
}

AxisRange LoopWalker::RangeOf(const NestEvaluator& at, int axis) const {
  if (auto found = ranges_.find(axis); found != ranges_.end()) return found->second;
  return FromZero(at.emitter(), at.nest().axes[axis].extent);
}

AxisRange LoopWalker::LiveRangeOf(const NestEvaluator& at, int axis) const {
  AxisRange range = RangeOf(at, axis);
  if (at.nest().LimitsOf(axis).empty()) return range;
  return {range.begin, Lesser(range.end, LiveExtent(at, axis))};
}

bool LoopWalker::IsUnrolled(const NestEvaluator& at, int axis) const {
  return schedule_.unrolls_last && axis + 1 == at.nest().axis_count();
}

void LoopWalker::Loop(const AxisRange& range, int64_t step, absl::FunctionRef<void(Value)> body,
                      bool unrolls) const {
  Emitter& emitter = range.begin.emitter();
  if (range.length == 0) return emitter.For(range.begin, range.end, step, body);
  auto from_begin = [&](Value i) { body(range.begin.AsConstant() == 0 ? i : range.begin + i); };
  if (!in_registers_ && !unrolls) return emitter.For(0, range.length, step, from_begin);
  for (int64_t i = 0; i < range.length; i += step) from_begin(emitter.Index(i));
}

void LoopWalker::WalkFrom(NestEvaluator at, std::span<const int> axes) {
  if (axes.empty()) return tile_begin_.valid() ? WalkGatedTile(std::move(at)) : (*body_)(at);
  at.Hoist(*needed_);
  int axis = axes[0];
  if (axis == schedule_.row_axis) return WalkRows(at);
  if (axis == schedule_.vector_axis) return WalkLanes(at, axes);
  auto visit = [&](Value i) {
    if (axis == schedule_.lookup_axis) {
      NestEvaluator ahead = at;
      ahead.Bind(axis, Lesser(i + LookupDistance(), at.nest().axes[axis].extent - 1));
      PrefetchLookups(std::move(ahead));
    }
    NestEvaluator inner = at;
    if (axis == schedule_.tile_axis) {
      tile_begin_ = i;
    } else {
      inner.Bind(axis, i);
    }
    WalkFrom(std::move(inner), axes.subspan(1));
  };
  Loop(LiveRangeOf(at, axis), schedule_.Step(axis), visit, IsUnrolled(at, axis));
}

int64_t LoopWalker::LookupDistance() const {
  return CeilDiv(kRowsAhead, std::max<int64_t>(std::ssize(schedule_.lookups), 1));
}

void LoopWalker::PrefetchLookups(NestEvaluator ahead) const {
  if (schedule_.lookups.empty()) return;
  const Nest& nest = ahead.nest();
  for (int axis = schedule_.lookup_axis + 1; axis < nest.axis_count(); ++axis) {
    if (!ahead.coordinate(axis).valid()) ahead.Bind(axis, RangeOf(ahead, axis).begin);
  }
  for (const Prefetch& lookup : schedule_.lookups) {
    Pointer row = ahead.array(lookup.of_result, lookup.array) + ahead.Offset(lookup.address);
    int per_line = kCacheLineBytes / ByteWidth(row.type());
    int64_t length = std::min(RangeOf(ahead, schedule_.vector_axis).length, kLinesAhead * per_line);
    for (int64_t i = 0; i < length; i += per_line) (row + i).Prefetch(1);
  }
}

void LoopWalker::WalkLanes(const NestEvaluator& outer, std::span<const int> axes) {
  Emitter& emitter = outer.emitter();
  int axis = axes[0];
  int lanes = schedule_.lanes;
  auto visit = [&](NestEvaluator inner, Value first, int count, Value mask) {
    inner.BindLanes(axis, first, count, mask);
    WalkFrom(std::move(inner), axes.subspan(1));
  };
  // The last vector runs on past a limit, but not past the range.
  AxisRange range = LiveRangeOf(outer, axis);
  if (schedule_.masks_always && !in_registers_) {
    Value end = RangeOf(outer, axis).end;
    return Loop(range, lanes,
                [&](Value i) { visit(outer, i, lanes, emitter.FirstLanes(end - i, lanes)); });
  }
  int64_t extent = outer.nest().axes[axis].extent;
  int left = static_cast<int>(extent % lanes);
  int64_t whole = extent - left;
  auto visit_whole = [&](Value i) { visit(outer, i, lanes, {}); };
  bool is_whole = !ranges_.contains(axis) && range.length > 0;
  if (is_whole && !schedule_.known_inside.empty()) {
    NestEvaluator inside = outer;
    for (auto [id, holds] : schedule_.known_inside)
      inside.Provide(id, emitter.Constant(kPred, holds));
    visit_whole(emitter.Index(0));
    emitter.For(lanes, whole - lanes, lanes, [&](Value i) { visit(inside, i, lanes, {}); });
    visit_whole(emitter.Index(whole - lanes));
  } else if (left == 0) {
    Loop(range, lanes, visit_whole, IsUnrolled(outer, axis));
  } else if (whole > 0) {
    Loop(is_whole ? FromZero(emitter, whole) : AxisRange{range.begin, Lesser(range.end, whole)},
         lanes, visit_whole, IsUnrolled(outer, axis));
  }
  if (left == 0) return;
  int rounded = CeilPowerOfTwo(left);
  bool is_exact = rounded == left || (in_registers_ && schedule_.tile_axis < 0);
  emitter.If(range.end > whole, [&] {
    // LLVM would break an array that one long access of an odd length fills into scalars.
    while (is_exact && left > kMaxOddLanes && !std::has_single_bit<unsigned>(left)) {
      int piece = FloorPowerOfTwo(left);
      visit(outer, emitter.Index(whole), piece, {});
      whole += piece;
      left -= piece;
    }
    visit(outer, emitter.Index(whole), is_exact ? left : rounded,
          is_exact ? Value() : emitter.FirstLanes(left, rounded));
  });
}

// Rows that are left over go one at a time.
void LoopWalker::WalkRows(const NestEvaluator& outer) {
  int axis = schedule_.row_axis;
  auto walk = [&](const AxisRange& range, int rows) {
    NestEvaluator at = outer;
    at.BindRows(schedule_.vector_axis, axis, rows);
    at.Hoist(*needed_);
    Loop(range, rows, [&](Value first) {
      NestEvaluator inner = at;
      inner.Bind(axis, first);
      (*body_)(inner);
    });
  };
  AxisRange range = RangeOf(outer, axis);
  int64_t extent = outer.nest().axes[axis].extent;
  int64_t whole = extent - extent % schedule_.rows;
  if (whole == extent) return walk(range, schedule_.rows);
  walk({range.begin, Lesser(range.end, whole)}, schedule_.rows);
  walk({outer.emitter().Index(whole), range.end}, 1);
}

void LoopWalker::WalkGatedTile(NestEvaluator at) {
  at.Hoist(*needed_);
  const std::optional<Gate>& gate = schedule_.gate;
  if (!gate) return WalkTile(std::move(at));
  Emitter& emitter = at.emitter();
  int axis = schedule_.tile_axis;
  auto for_rows = [&](Body body) {
    Value end = Lesser(RangeOf(at, axis).end, tile_begin_ + schedule_.tile);
    emitter.For(tile_begin_, end, 1, [&](Value i) {
      NestEvaluator row = at;
      row.Bind(axis, i);
      body(row);
    });
  };
  Variable is_needed(emitter.Constant(kPred, 0));
  for_rows([&](NestEvaluator& row) { is_needed.Set(is_needed.Get() | row.AnyPasses(*gate)); });
  auto shut = [&](NestEvaluator& row) {
    row.Provide(gate->condition, emitter.Constant(kPred, !gate->passes));
    (*body_)(row);
  };
  emitter.If(is_needed.Get(), [&] { WalkTile(at); }, [&] { for_rows(shut); });
}

// Every other axis is bound. The last tile is read from further back, so that it is whole.
void LoopWalker::WalkTile(NestEvaluator at) {
  Emitter& emitter = at.emitter();
  const Nest& nest = at.nest();
  int axis = schedule_.tile_axis;
  int tile = schedule_.tile;
  int lanes = at.lanes();
  int64_t active_lanes =
      at.mask().valid() ? nest.axes[schedule_.vector_axis].extent % schedule_.lanes : lanes;
  bool is_even = nest.axes[axis].extent % tile == 0 && RangeOf(at, axis).length % tile == 0 &&
                 RangeOf(at, axis).length > 0;
  Value first = is_even ? tile_begin_ : Lesser(tile_begin_, nest.axes[axis].extent - tile);
  NestEvaluator corner = at;
  corner.Bind(axis, first);
  std::vector<Values> columns;
  for (NodeId id : lanes > 1 ? schedule_.transposed : std::vector<NodeId>()) {
    const Node& load = nest[id];
    Pointer source = at.operand(load.number) + corner.Offset(load.index);
    int64_t stride = *nest.Stride(load.index, schedule_.vector_axis);
    auto step = static_cast<int>(*nest.Stride(load.index, axis));
    std::vector<int> picks(tile);
    for (int i = 0; i < tile; ++i) picks[i] = i * step;
    Values rows;
    for (int i = 0; i < lanes; ++i) {
      rows.push_back(i < active_lanes ? Shuffle((source + i * stride).Load(picks.back() + 1), picks)
                                      : rows[0]);
    }
    columns.push_back(TransposeLanes(rows));
  }
  auto visit = [&](Value i, absl::FunctionRef<Value(size_t)> column) {
    NestEvaluator inner = at;
    inner.Bind(axis, tile_begin_ + i);
    for (size_t k = 0; k < columns.size(); ++k) inner.Provide(schedule_.transposed[k], column(k));
    (*body_)(inner);
  };
  std::optional<int64_t> overlap = is_even ? 0 : (tile_begin_ - first).AsConstant();
  if (overlap && (in_registers_ || schedule_.unrolls_tile)) {
    for (int64_t i = *overlap; i < tile; ++i)
      visit(emitter.Index(i - *overlap), [&](size_t k) { return columns[k][i]; });
    return;
  }
  Pointers stored;
  for (const Values& values : columns) {
    stored.push_back(emitter.StackArray(values[0].type(), int64_t{tile} * lanes));
    for (int i = 0; i < tile; ++i) (stored.back() + i * lanes).Store(values[i]);
  }
  AxisRange within = FromZero(emitter, tile);
  if (!is_even) within = {within.begin, Lesser(RangeOf(at, axis).end - tile_begin_, tile)};
  Loop(within, 1, [&](Value i) {
    Value row = is_even ? i : i + (tile_begin_ - first);
    visit(i, [&](size_t k) { return (stored[k] + row * lanes).Load(lanes); });
  });
}

void PrefetchAhead(const LoopSchedule& schedule, NestEvaluator& at) {
  for (const Prefetch& ahead : schedule.prefetches) {
    Pointer start = at.array(ahead.of_result, ahead.array) + at.Offset(ahead.address);
    for (int i = 0; i < at.lanes(); i += kCacheLineBytes / ByteWidth(start.type()))
      (start + i).Prefetch(2);
  }
}

NestEvaluator OpenNest(CpuTask& task, const Nest& nest) {
  NestEvaluator at(task.emitter, nest, task.operands, task.results);
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kGiven))) at.Bind(axis, task.tile);
  for (const IndexExpr& limit : nest.limits) {
    for (NodeId size : VariablesOf(limit)) at.Get(size);
  }
  return at;
}

}  // namespace xjitc
