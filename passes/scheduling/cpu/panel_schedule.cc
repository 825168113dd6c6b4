#include "passes/scheduling/cpu/panel_schedule.h"

#include <algorithm>
#include <numeric>

#include "passes/bodies/match_contraction.h"
#include "passes/bodies/match_quantized.h"
#include "passes/common/cost_model.h"

namespace xjitc {
namespace {

using Method = IntegerSums::Method;

// With more rows, it pays to expand a block of the right side once for all of them.
constexpr int64_t kMaxFloatRows = 8;
constexpr int64_t kMaxTileRows = 4;
constexpr int64_t kMaxPanelVectors = 4;
constexpr int64_t kMaxDepth = 1024;
// More than this many terms could overflow a short sum. The other methods take twice as many.
constexpr int64_t kMaxShortTerms = 32;

double Real(int64_t value) { return static_cast<double>(value); }

// The load of `side` that moves along the most axes.
NodeId MainLoad(const Nest& nest, NodeId side) {
  std::vector<NodeId> loads = nest.Needed({side});
  std::erase_if(loads, [&](NodeId id) { return nest[id].kind != Node::Kind::kLoad; });
  auto bytes = [&](NodeId id) { return nest.PointCount(nest[id].axes) * ByteWidth(nest[id].type); };
  return loads.empty() ? NodeId() : std::ranges::max(loads, {}, bytes);
}

// The column axis across which `load` reads panels, if it reads each from start to end.
std::optional<int> FindLaneAxis(const Nest& nest, const Contraction& contraction, const Node& load,
                                int lanes) {
  std::vector<int> terms = nest.List(nest.AxesOfKind(Axis::Kind::kReduced));
  int64_t step = 1;
  if (std::optional<int64_t> stride = nest.Stride(load.index, terms.back());
      stride == 0 || stride == 1) {
    if (stride == 1) step = nest.axes[terms.back()].extent;
    terms.pop_back();
  }
  if (terms.empty() || (step > 1 && step * ByteWidth(load.type) > ByteWidth(kU32)))
    return std::nullopt;
  for (int axis : nest.List(contraction.columns)) {
    int64_t width = nest.axes[axis].extent;
    if (nest.Stride(load.index, axis) == step && width % lanes == 0 &&
        width <= kMaxPanelVectors * lanes &&
        nest.Stride(load.index, terms.back()) == step * width) {
      return axis;
    }
  }
  return std::nullopt;
}

std::optional<IntegerSums> MatchIntegerSums(const PanelProduct& product, const CpuTarget& target) {
  const Nest& nest = product.nest;
  int term = nest.axis_count() - 1;
  int word = term - 1;
  bool is_x86 = target.architecture == Architecture::kX86;
  if (nest.axes[word].kind != Axis::Kind::kReduced ||
      !(is_x86 ? target.Has("avx2") : target.has_int8_dot))
    return std::nullopt;
  auto left = MatchQuantized(nest, product.contraction.left, AxisBit(word) | AxisBit(term));
  auto right = MatchQuantized(nest, product.contraction.right, AxisBit(word) | AxisBit(term));
  if (!left || !right || left->zero.valid()) return std::nullopt;
  const Node& bytes = nest[left->integer];
  const Node& weights = nest[right->integer];
  int64_t count = nest.axes[term].extent;
  bool is_field = weights.kind == Node::Kind::kField;
  if (bytes.type != kS8 || nest.Stride(bytes.index, term) != 1 ||
      nest.Stride(bytes.index, word) != count || count * BitWidth(weights.type) != BitWidth(kU32) ||
      (is_field ? weights.inputs[0] : right->integer) != product.streamed_load ||
      (is_field ? weights.index != nest.Coordinate(term) ||
                      (nest[product.streamed_load].axes & AxisBit(term))
                : nest.Stride(weights.index, term) != 1)) {
    return std::nullopt;
  }
  IntegerSums sums = {*left, *right};
  if (!target.has_int8_dot) {
    sums.method = is_field ? Method::kShortSums : Method::kPairs;
  }
  int half = 1 << (BitWidth(weights.type) - 1);
  bool takes_unsigned = is_field || is_x86;
  if (sums.method != Method::kPairs && takes_unsigned == IsSigned(weights.type))
    sums.bias = takes_unsigned ? half : -half;
  return sums;
}

int LargestDivisor(int64_t count, int64_t most) {
  while (count % most != 0) --most;
  return static_cast<int>(most);
}

std::optional<PanelPlan> PlanSide(const Nest& nest, const Contraction& contraction,
                                  const CpuTarget& target) {
  ElementType type = nest[contraction.reduced].type;
  NodeId load = MainLoad(nest, contraction.right);
  if (!load.valid() || !nest[load].inputs.empty() || (type != kF32 && type != kF64 && type != kS32))
    return std::nullopt;
  int lanes = target.vector_bytes / ByteWidth(type);
  std::optional<int> lane_axis = FindLaneAxis(nest, contraction, nest[load], lanes);
  if (!lane_axis) return std::nullopt;
  PanelPlan plan = {{.nest = nest,
                     .contraction = contraction,
                     .lane_axis = *lane_axis,
                     .lanes = lanes,
                     .streamed_load = load}};
  PanelProduct& product = plan.product;
  product.integers = MatchIntegerSums(product, target);

  int64_t rows = nest.PointCount(contraction.rows);
  int64_t bytes = nest.PointCount(nest[load].axes) * ByteWidth(nest[load].type);
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  int64_t depth = nest.PointCount(reduced);
  int last = nest.axis_count() - 1;
  product.tile_rows = static_cast<int>(std::min(rows, kMaxTileRows));
  double vectors = Real(nest.PointCount(nest.LoopAxes())) / lanes;
  if (product.integers) {
    int64_t most_terms = kMaxShortTerms * (product.integers->method == Method::kShortSums ? 1 : 2);
    product.unroll =
        LargestDivisor(nest.axes[last - 1].extent, most_terms / nest.axes[last].extent);
    product.block_rows = std::min(rows, RoundUp(CeilDiv(target.l2_bytes / 8, depth), kMaxTileRows));
    plan.cycles = Cycles(target, vectors / 2, Real(bytes));
    return plan;
  }
  bool has_words = nest.Stride(nest[load].index, last) <= 1;
  plan.needs_many_rows = rows > kMaxFloatRows;
  if ((bytes < kMinStreamedBytes && !has_words) ||
      (plan.needs_many_rows && !(nest.LimitedAxes() & contraction.rows))) {
    return std::nullopt;
  }
  product.block_rows = std::min(rows, kMaxFloatRows);
  product.unroll = has_words ? static_cast<int>(nest.axes[last].extent)
                             : static_cast<int>(std::gcd(nest.axes[last].extent, 4));
  if (product.unroll > BitWidth(kU32)) return std::nullopt;
  product.terms = CutIntoCells(nest, reduced, {last, product.unroll}, CeilDiv(depth, kMaxDepth));
  plan.cycles = Cycles(target, vectors / Real(rows) * Real(product.block_rows + 1), Real(bytes));
  return plan;
}

}  // namespace

std::optional<PanelPlan> PlanPanels(const Nest& nest, const CpuTarget& target) {
  std::optional<Contraction> contraction = MatchSumOfProducts(nest);
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  // A chain's nests are cut too finely to stream.
  if (!contraction || contraction->batch != 0 || reduced == 0 || (nest.LimitedAxes() & reduced) ||
      nest.AxesOfKind(Axis::Kind::kGiven) != 0) {
    return std::nullopt;
  }
  if (std::optional<PanelPlan> plan = PlanSide(nest, *contraction, target)) return plan;
  std::swap(contraction->left, contraction->right);
  std::swap(contraction->rows, contraction->columns);
  return PlanSide(nest, *contraction, target);
}

PanelProduct SharePanels(PanelPlan plan, const CpuSite& site) {
  PanelProduct& product = plan.product;
  const Nest& nest = product.nest;
  int64_t rows = nest.PointCount(product.contraction.rows);
  int64_t panels = nest.PointCount(product.contraction.columns & ~AxisBit(product.lane_axis));
  product.blocks = site.SpreadOut(
      panels * (plan.needs_many_rows ? 1 : CeilDiv(rows, product.block_rows)), plan.cycles);
  if (product.integers) {
    product.integers->rows =
        site.SpreadEach(rows, Real(nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced))) / 4);
  }
  return std::move(product);
}

}  // namespace xjitc
