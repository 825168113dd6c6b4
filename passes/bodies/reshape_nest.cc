#include "passes/bodies/reshape_nest.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "passes/bodies/nest_builder.h"
#include "passes/common/cost_model.h"

namespace xjitc {
namespace {

// Cutting or unrolling may grow a kernel to this many nodes, or else by half.
constexpr int64_t kNodeBudget = 300;
// Each axis that is unrolled may double it, and all of them together multiply that budget by this.
constexpr int64_t kMaxUnrolledGrowth = 4;
constexpr int64_t kMaxUnrolledParts = 32;
// A border that is cheaper than this is masked rather than cut off.
constexpr int64_t kMinPointsToCut = 256;
constexpr int64_t kThinBorder = 4;
// A kernel with so many instructions to run may grow further, to free its interior of conditions.
constexpr double kMinCostToGrow = 4e6;
constexpr int64_t kGrownBudget = 800;

void ForEachIndex(const Nest& nest, absl::FunctionRef<void(const IndexExpr&)> visit) {
  for (NodeId id : nest.order) visit(nest[id].index);
  for (const Store& store : nest.stores) visit(store.address);
  for (const IndexExpr& limit : nest.limits) visit(limit);
}

// Puts `replacements` in place of the `count` axes from `first` on. `copies` gives the old axes'
// values from the new ones' coordinates. Axes of one point are left out.
Nest ReplaceAxes(const Nest& nest, int first, int count, const std::vector<Axis>& replacements,
                 absl::FunctionRef<std::vector<Index>(const Index&)> copies) {
  std::vector<Axis> axes;
  auto add = [&](const Axis& axis) {
    IndexExpr coordinate = IndexExpr::Variable(static_cast<int32_t>(axes.size()), axis.extent);
    if (axis.extent > 1 || axis.kind == Axis::Kind::kGiven) axes.push_back(axis);
    return coordinate;
  };
  Index before;
  Index fresh;
  Index after;
  for (int axis = 0; axis < first; ++axis) before.push_back(add(nest.axes[axis]));
  for (const Axis& axis : replacements) fresh.push_back(add(axis));
  for (int axis = first + count; axis < nest.axis_count(); ++axis)
    after.push_back(add(nest.axes[axis]));
  std::vector<Index> points = copies(fresh);
  for (Index& point : points) {
    point.insert(point.begin(), before.begin(), before.end());
    point.insert(point.end(), after.begin(), after.end());
  }
  return Reindex(nest, std::move(axes), points);
}

Nest Split(const Nest& nest, int axis, int64_t inner) {
  auto [extent, kind] = nest.axes[axis];
  return ReplaceAxes(nest, axis, 1, {{extent / inner, kind}, {inner, kind}},
                     [&](const Index& v) { return std::vector<Index>{{v[0] * inner + v[1]}}; });
}

Nest Restrict(const Nest& nest, int axis, int64_t begin, int64_t end) {
  return ReplaceAxes(nest, axis, 1, {{end - begin, nest.axes[axis].kind}},
                     [&](const Index& v) { return std::vector<Index>{{v[0] + begin}}; });
}

// An axis that some index divides, and the inner extent that would take it out of the division.
std::optional<std::pair<int, int64_t>> FindSplit(const Nest& nest, const IndexExpr& index) {
  for (const IndexExpr::Term& division : index.terms()) {
    const IndexExpr::Atom& atom = *division.atom;
    for (const IndexExpr::Term& term : atom.numerator.terms()) {
      int axis = term.atom->variable;
      if (!term.atom->is_variable() || axis < 0 || nest.axes[axis].kind == Axis::Kind::kGiven)
        continue;
      int64_t extent = nest.axes[axis].extent;
      int64_t period = atom.divisor / std::gcd(atom.divisor, term.coefficient);
      if (period > 1 && period < extent && extent % period == 0) return std::pair(axis, period);
    }
    if (auto deeper = FindSplit(nest, atom.numerator)) return deeper;
  }
  return std::nullopt;
}

bool MoveTogether(const Nest& nest, int outer) {
  const Axis& inner = nest.axes[outer + 1];
  bool together = nest.axes[outer].kind == inner.kind && inner.kind != Axis::Kind::kGiven;
  ForEachIndex(nest, [&](const IndexExpr& index) {
    std::optional<int64_t> step = index.Stride(outer + 1);
    together = together && step && index.Stride(outer) == *step * inner.extent;
  });
  return together;
}

// The axes after `outer` up to `last` move together. A limit along `outer` alone can be written so
// that it moves with them too.
bool TryToJoin(Nest& nest, int outer, int last) {
  std::vector<IndexExpr> limits = nest.limits;
  AxisSet inner = AxisBit(last + 1) - AxisBit(outer + 1);
  for (IndexExpr& limit : nest.limits) {
    if (nest.Stride(limit, outer) != -1 || (nest.AxesOf(limit) & inner)) continue;
    for (int axis : nest.List(inner))
      limit = (limit + 1) * nest.axes[axis].extent - 1 - nest.Coordinate(axis);
  }
  if (MoveTogether(nest, outer)) return true;
  nest.limits = std::move(limits);
  return false;
}

// The places along `axis` where a condition that depends on it alone changes.
std::set<int64_t> Boundaries(const Nest& nest, int axis) {
  std::set<int64_t> cuts;
  for (NodeId id : nest.NodesOfKind(Node::Kind::kInRange)) {
    const Node& node = nest[id];
    std::optional<int64_t> stride = node.index.Stride(axis);
    if (node.index.terms().size() != 1 || stride.value_or(0) == 0) continue;
    // 0 <= stride * v + low <= max; mirrored if the stride is negative.
    int64_t low = *stride > 0 ? node.index.constant() : node.number - node.index.constant();
    cuts.insert(CeilDiv(-low, std::abs(*stride)));
    cuts.insert(FloorDiv(node.number - low, std::abs(*stride)) + 1);
  }
  std::erase_if(cuts, [&](int64_t cut) { return cut <= 0 || cut >= nest.axes[axis].extent; });
  return cuts;
}

int64_t SizeOf(const Nest& nest) { return std::ssize(nest.order) + std::ssize(nest.stores); }

int64_t SizeOf(const std::vector<Nest>& nests) {
  int64_t size = 0;
  for (const Nest& nest : nests) size += SizeOf(nest);
  return size;
}

// Whether inner loops would otherwise repeat real work for each point of `axis`.
bool SharesWork(const Nest& nest, int axis) {
  AxisSet inside = nest.LoopAxes() & ~(AxisBit(axis + 1) - 1);
  if (inside == 0) inside = nest.LoopAxes();
  return std::ranges::any_of(nest.order, [&](NodeId id) {
    const Node& node = nest[id];
    bool is_work =
        (node.kind == Node::Kind::kOp && node.type != kPred) || node.kind == Node::Kind::kMulAdd ||
        (node.kind == Node::Kind::kLoad && (node.axes & nest.AxesOfKind(Axis::Kind::kReduced)));
    return is_work && !(node.axes & AxisBit(axis)) && (node.axes & inside);
  });
}

std::optional<Nest> UnrollOneAxis(const Nest& nest, int64_t most_nodes) {
  if (nest.scatter_combiner) return std::nullopt;
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kParallel))) {
    int64_t extent = nest.axes[axis].extent;
    if (extent > kMaxUnrolledParts) continue;
    int64_t parts = std::ssize(Boundaries(nest, axis)) + 1;
    bool is_stack = parts == extent;
    if (!is_stack && (extent > kMaxSharingAxis || (parts == 1 && !SharesWork(nest, axis))))
      continue;
    Nest unrolled = Unroll(nest, axis);
    if (SizeOf(unrolled) <= std::clamp(2 * SizeOf(nest), kNodeBudget, most_nodes)) return unrolled;
  }
  return std::nullopt;
}

// A few elements at the ends of each row are better masked: a piece of their own would pass over
// the whole array again.
bool IsThinBorder(const Nest& nest, int axis, const std::set<int64_t>& cuts) {
  int64_t extent = nest.axes[axis].extent;
  return axis > 0 && axis == nest.List(nest.AxesOfKind(Axis::Kind::kParallel)).back() &&
         extent > 2 * kThinBorder && std::ranges::all_of(cuts, [&](int64_t cut) {
           return std::min(cut, extent - cut) <= kThinBorder;
         });
}

// A piece may lie where no store needs the reduction.
Nest DropIdleAxes(Nest nest) {
  if (!nest.NodesOfKind(Node::Kind::kReduce).empty() ||
      std::ranges::any_of(nest.stores, &Store::inner)) {
    return nest;
  }
  while (AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced)) {
    nest = Restrict(nest, nest.List(reduced).back(), 0, 1);
  }
  return nest;
}

// The ends of the longest run between `cuts`.
std::set<int64_t> AroundInterior(const std::set<int64_t>& cuts) {
  int64_t begin = 0;
  std::pair<int64_t, int64_t> longest;
  for (int64_t end : cuts) {
    if (end - begin > longest.second - longest.first) longest = {begin, end};
    begin = end;
  }
  std::set<int64_t> ends = {longest.first, longest.second, *cuts.rbegin()};
  ends.erase(0);
  return ends;
}

enum class Borders : uint8_t { kCutApart, kLeftWhole };

// Nothing, if no condition along `axis` is worth a cut.
std::vector<Nest> CutAtBoundaries(const Nest& nest, int axis,
                                  Borders borders = Borders::kCutApart) {
  std::set<int64_t> cuts = Boundaries(nest, axis);
  if (cuts.empty() || IsThinBorder(nest, axis, cuts)) return {};
  cuts.insert(nest.axes[axis].extent);
  if (borders == Borders::kLeftWhole) cuts = AroundInterior(cuts);
  std::vector<Nest> parts;
  int64_t begin = 0;
  for (int64_t end : cuts) parts.push_back(Restrict(nest, axis, std::exchange(begin, end), end));
  return parts;
}

// Appends the pieces of `nest`, which may take `budget` nodes in all, and `most_nodes` each once
// they are unrolled.
void AddPieces(Nest nest, int64_t budget, int64_t most_nodes, std::vector<Nest>& pieces) {
  nest = Normalize(DropIdleAxes(std::move(nest)));
  while (std::optional<Nest> unrolled = UnrollOneAxis(nest, most_nodes)) {
    nest = Normalize(*std::move(unrolled));
  }
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kParallel))) {
    std::vector<Nest> parts = CutAtBoundaries(nest, axis);
    if (parts.empty()) continue;
    if (SizeOf(parts) > budget && 2 * SizeOf(parts) > 3 * SizeOf(nest))
      parts = CutAtBoundaries(nest, axis, Borders::kLeftWhole);
    int64_t size = SizeOf(parts);
    bool is_free = 2 * size <= 3 * SizeOf(nest);
    if (!is_free && (size > budget || nest.PointCount(nest.LoopAxes()) < kMinPointsToCut)) continue;
    // What is left of the budget goes to the part that has the most work.
    const Nest* largest =
        &*std::ranges::max_element(parts, {}, [](const Nest& part) { return TotalCost(part); });
    for (const Nest& part : parts) {
      AddPieces(part, &part == largest ? budget - size + SizeOf(part) : 0, most_nodes, pieces);
    }
    return;
  }
  pieces.push_back(std::move(nest));
}

}  // namespace

Nest Reindex(const Nest& nest, std::vector<Axis> axes, const std::vector<Index>& copies) {
  NestBuilder builder(std::move(axes), nest.operand_sizes);
  builder.nest().scatter_combiner = nest.scatter_combiner;
  builder.nest().has_unique_targets = nest.has_unique_targets;
  for (const Index& point : copies) {
    NestCopier copier(nest, builder, point);
    for (const Store& store : nest.stores) builder.AddStore(copier.Copy(store));
    if (&point == &copies.front()) copier.CopyLimits();  // The lowest of them is the last to end.
  }
  return builder.Finish();
}

Nest Normalize(Nest nest) {
  while (true) {
    std::optional<std::pair<int, int64_t>> split;
    ForEachIndex(nest, [&](const IndexExpr& index) {
      if (!split) split = FindSplit(nest, index);
    });
    if (!split) break;
    nest = Split(nest, split->first, split->second);
  }
  for (int last = nest.axis_count() - 1; last > 0; --last) {
    int first = last;
    while (first > 0 && TryToJoin(nest, first - 1, last)) --first;
    if (first == last) continue;
    int count = last - first + 1;
    Axis merged{nest.PointCount(AxisBit(last + 1) - AxisBit(first)), nest.axes[last].kind};
    // Every index is linear in these axes, so the innermost can run on past its end for them all.
    nest = ReplaceAxes(nest, first, count, {merged}, [&](const Index& v) {
      Index point(count);
      point.back() = v[0];
      return std::vector<Index>{point};
    });
    last = first;
  }
  return nest;
}

Nest ReorderTerms(const Nest& nest, const std::vector<int>& terms) {
  int first = nest.axis_count() - static_cast<int>(terms.size());
  std::vector<Axis> axes;
  for (int axis : terms) axes.push_back(nest.axes[axis]);
  return ReplaceAxes(nest, first, static_cast<int>(terms.size()), axes, [&](const Index& v) {
    Index point(terms.size());
    for (size_t i = 0; i < terms.size(); ++i) point[terms[i] - first] = v[i];
    return std::vector<Index>{point};
  });
}

Nest Unroll(const Nest& nest, int axis) {
  return ReplaceAxes(nest, axis, 1, {}, [&](const Index&) {
    std::vector<Index> copies;
    for (int64_t i = 0; i < nest.axes[axis].extent; ++i) copies.push_back({i});
    return copies;
  });
}

Nest UnrollRuns(const Nest& nest, int axis, int64_t count) {
  return ReplaceAxes(nest, axis, 1, {{nest.axes[axis].extent / count}}, [&](const Index& v) {
    std::vector<Index> copies;
    for (int64_t i = 0; i < count; ++i) copies.push_back({v[0] * count + i});
    return copies;
  });
}

std::vector<Nest> UnrollRunsAndRest(const Nest& nest, int axis, int64_t count) {
  int64_t extent = nest.axes[axis].extent, whole = extent / count * count;
  std::vector<Nest> pieces = {UnrollRuns(Restrict(nest, axis, 0, whole), axis, count)};
  if (whole < extent) pieces.push_back(Restrict(nest, axis, whole, extent));
  if (whole + 1 < extent) pieces.back() = Unroll(pieces.back(), axis);
  return pieces;
}

std::vector<Nest> InterleaveUpdates(const Nest& nest, int64_t ways) {
  auto [extent, kind] = nest.axes[0];
  int64_t run = extent / ways;
  std::vector<Nest> pieces = {
      ReplaceAxes(nest, 0, 1, {{run, kind}, {ways, kind}},
                  [&](const Index& v) { return std::vector<Index>{{v[0] + v[1] * run}}; })};
  if (run * ways < extent) pieces.push_back(Restrict(nest, 0, run * ways, extent));
  return pieces;
}

Dims TileGrid(const Nest& nest, int64_t count, Axis::Kind kind) {
  Dims grid;
  for (int axis : nest.List(nest.AxesOfKind(kind))) {
    if (count == 1) break;
    grid.push_back(std::min(count, nest.axes[axis].extent));
    count /= grid.back();
  }
  return grid;
}

Nest Tile(const Nest& nest, const Tiles& tiles, Axis::Kind kind) {
  Dims grid = TileGrid(nest, tiles.rows(), kind);
  const int count = static_cast<int>(grid.size());
  const int first = count == 0 ? 0 : nest.List(nest.AxesOfKind(kind))[0];
  // Along the last axis that is cut.
  int64_t row_points = count == 0 ? 1 : nest.axes[first + count - 1].extent / grid.back();
  std::vector<Axis> axes = {{tiles.count(), Axis::Kind::kGiven}};
  auto add = [&](Axis axis) {
    IndexExpr coordinate = IndexExpr::Variable(static_cast<int32_t>(axes.size()), axis.extent);
    if (axis.extent > 1 || axis.kind == Axis::Kind::kReduced) axes.push_back(axis);
    return coordinate;
  };
  Index point;
  for (int axis = 0; axis < first; ++axis) point.push_back(add(nest.axes[axis]));
  if (count > 0) {
    grid.back() /= tiles.length;
    Index place =
        Delinearize(IndexExpr::Variable(0, tiles.count()), Join(grid, Dims{tiles.per_run}));
    point.insert(point.end(), place.begin(), place.end() - 1);
    IndexExpr row = point.back() * tiles.length + place.back() * tiles.height + tiles.first;
    point.back() = row * row_points + add({tiles.height * row_points, kind});
  }
  for (int axis = first + count; axis < nest.axis_count(); ++axis)
    point.push_back(add(nest.axes[axis]));
  return Reindex(nest, std::move(axes), {point});
}

std::vector<Nest> SplitIntoPieces(const Nest& nest) {
  std::vector<Nest> pieces;
  int64_t budget = TotalCost(nest) >= kMinCostToGrow ? kGrownBudget : kNodeBudget;
  AddPieces(nest, budget, kMaxUnrolledGrowth * std::max(kNodeBudget, SizeOf(nest)), pieces);
  return pieces;
}

std::vector<Nest> SplitIntoParts(const Nest& nest) {
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kParallel))) {
    std::vector<Nest> parts = CutAtBoundaries(nest, axis);
    if (parts.empty() || SizeOf(parts) > 3 * SizeOf(nest)) continue;
    std::vector<Nest> pieces;
    for (const Nest& part : parts) {
      std::vector<Nest> own = SplitIntoPieces(part);
      if (std::ranges::any_of(own, HasConditions)) {
        if (std::vector<Nest> finer = SplitIntoParts(part); !finer.empty()) own = std::move(finer);
      }
      std::ranges::move(own, std::back_inserter(pieces));
    }
    return pieces;
  }
  return {};
}

bool HasConditions(const Nest& nest) { return !nest.NodesOfKind(Node::Kind::kInRange).empty(); }

}  // namespace xjitc
