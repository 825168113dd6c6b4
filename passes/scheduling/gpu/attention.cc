#include "passes/scheduling/gpu/attention.h"

#include <algorithm>

#include "passes/bodies/match_contraction.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/scheduling/gpu/panels.h"

namespace xjitc::gpu {
namespace {

using enum AttentionGrid::ProductAxis;
using enum AttentionGrid::LineAxis;

// A thread's registers hold its share of a row of queries and one of results.
constexpr int64_t kMaxWidth = 128;
constexpr int64_t kMinWidth = 32;
constexpr int64_t kMinRows = 16;
// A few blocks that each go through many keys would leave most of the GPU idle.
constexpr int64_t kMinBlocksForManyKeys = 32;
constexpr int64_t kManyKeys = 1024;
constexpr size_t kMaxNodes = 400;

// A nest with one axis for each of `groups`, which list its own axes with the slowest first. The
// last group is the reduced one, if the nest has any.
Nest Regroup(const Nest& nest, const std::vector<std::vector<int>>& groups) {
  std::vector<Axis> axes;
  Index point(nest.axes.size());
  for (const std::vector<int>& group : groups) {
    Dims extents;
    for (int axis : group) extents.push_back(nest.axes[axis].extent);
    Index own = Delinearize(
        IndexExpr::Variable(static_cast<int32_t>(axes.size()), Product(extents)), extents);
    for (size_t i = 0; i < group.size(); ++i) point[group[i]] = own[i];
    axes.push_back(
        {Product(extents), group.empty() ? Axis::Kind::kParallel : nest.axes[group[0]].kind});
  }
  return Reindex(nest, std::move(axes), {point});
}

class AttentionMatcher {
 public:
  AttentionMatcher(const ChainBody& chain, const Site& site) : chain_(chain), site_(site) {}

  std::optional<Grid> Match() {
    std::optional<ProductGrid> scores = MatchScores();
    if (!scores) return std::nullopt;
    std::vector<Nest> between;
    size_t node_count = 0;
    for (const ChainBody::Link& link :
         std::span(chain_.links).subspan(1, chain_.links.size() - 2)) {
      std::optional<Nest> nest = MatchAlongLines(link);
      if (!nest) return std::nullopt;
      node_count += nest->order.size();
      between.push_back(*std::move(nest));
    }
    std::optional<ProductGrid> output = MatchOutput();
    int64_t blocks = batch_ * CeilDiv(rows_, AttentionGrid::kRows);
    if (!output || rows_ < kMinRows || node_count > kMaxNodes ||
        (keys_ > kManyKeys && blocks < kMinBlocksForManyKeys) ||
        CounterType(batch_ * rows_) != kU32 || CounterType(keys_) != kU32) {
      return std::nullopt;
    }
    return Grid{"attention", blocks,
                AttentionGrid{*std::move(scores), std::move(between), *std::move(output)}};
  }

 private:
  bool IsInner(int64_t array) const {
    return chain_.arrays[array].kind == ChainBody::Array::Kind::kInner;
  }

  // Whether the link reads and writes inner arrays at its own line and key alone, and writes others
  // only if it `is_last`.
  bool StaysInPlace(const ChainBody::Link& link, const Nest& nest, const IndexExpr& line,
                    const std::optional<IndexExpr>& key, bool is_last = false) const {
    auto is_own = [&](int64_t array, const IndexExpr& address) {
      int64_t size = chain_.arrays[array].shape.element_count();
      return size == batch_ * rows_
                 ? address == line
                 : key && size == batch_ * rows_ * keys_ && address == line * keys_ + *key;
    };
    auto reads_own = [&](NodeId id) {
      const Node& load = nest[id];
      return !IsInner(link.operands[load.number]) ||
             (load.inputs.empty() && is_own(link.operands[load.number], load.index));
    };
    auto writes_own = [&](const Store& store) {
      int64_t array = link.results[store.result];
      return is_last ? !IsInner(array) : IsInner(array) && is_own(array, store.address);
    };
    return nest.limits.empty() &&
           std::ranges::all_of(nest.NodesOfKind(Node::Kind::kLoad), reads_own) &&
           std::ranges::all_of(nest.stores, writes_own);
  }

  // The product with its axes as `ProductAxis` has them. `scores` is where the scores lie, which
  // orders those of one kind. `rows` are the axes that one side has to itself.
  std::optional<ProductGrid> AsProduct(const Nest& nest, const Contraction& match, AxisSet rows,
                                       const IndexExpr& scores) const {
    std::vector<std::vector<int>> groups;
    for (AxisSet set : {match.batch, rows, (match.rows | match.columns) & ~rows,
                        nest.AxesOfKind(Axis::Kind::kReduced)}) {
      std::ranges::stable_sort(groups.emplace_back(nest.List(set)), std::greater(),
                               [&](int axis) { return nest.Stride(scores, axis).value_or(0); });
    }
    Nest plain = Regroup(nest, groups);
    std::optional<Contraction> sides = MatchContraction(plain);
    if (!sides) return std::nullopt;
    if (sides->rows != AxisBit(kRow)) std::swap(sides->left, sides->right);
    std::optional<ElementType> type = TensorTypeOf(plain, sides->left, sides->right, site_);
    if (type != kF16 && type != kBF16) return std::nullopt;
    Sweep sum(plain, AxisBit(kTerm));
    return ProductGrid{
        .nest = plain,
        .reduced = sides->reduced,
        .batch = {plain, AxisBit(kBatch)},
        .left = {sides->left, {plain, AxisBit(kRow)}, sum, AttentionGrid::kRows, 0, *type},
        .right = {sides->right, {plain, AxisBit(kColumn)}, sum, 0, 0, *type},
        .uses_tensor_cores = true};
  }

  IndexExpr LineOf(const Nest& product) const {
    return product.Coordinate(kBatch) * rows_ + product.Coordinate(kRow);
  }

  static int Width(int64_t size) {
    return static_cast<int>(std::max(CeilPowerOfTwo(size), kMinWidth));
  }

  std::optional<ProductGrid> MatchScores() {
    const ChainBody::Link& link = chain_.links.front();
    Nest nest = Normalize(link.nest);
    std::optional<Contraction> match = MatchContraction(nest);
    if (!match) return std::nullopt;
    std::optional<ProductGrid> scores =
        AsProduct(nest, *match, match->rows, nest.stores[0].address);
    if (!scores || scores->left.along.size() > kMaxWidth) return std::nullopt;
    batch_ = scores->batch.size();
    rows_ = scores->left.across.size();
    keys_ = scores->right.across.size();
    if (!StaysInPlace(link, scores->nest, LineOf(scores->nest), scores->nest.Coordinate(kColumn)))
      return std::nullopt;
    scores->right.width = AttentionGrid::kKeys;
    for (Panel* panel : {&scores->left, &scores->right}) {
      panel->depth = Width(panel->along.size());
      PlanPanel(*panel, scores->nest, /*is_for_tensor_cores=*/true);
    }
    return scores;
  }

  std::optional<Nest> MatchAlongLines(const ChainBody::Link& link) const {
    const Nest& nest = link.nest;
    AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
    int64_t lines = batch_ * rows_;
    bool has_keys = nest.PointCount(nest.LoopAxes()) == lines * keys_;
    auto has_no_identity = [&](NodeId id) { return nest[id].combiner != nullptr; };
    if ((reduced != 0 ? !has_keys || nest.PointCount(reduced) != keys_
                      : !has_keys && nest.PointCount(nest.LoopAxes()) != lines) ||
        std::ranges::any_of(nest.NodesOfKind(Node::Kind::kReduce), has_no_identity)) {
      return std::nullopt;
    }
    std::vector<Axis> axes = {{lines}};
    if (has_keys)
      axes.push_back({keys_, reduced != 0 ? Axis::Kind::kReduced : Axis::Kind::kParallel});
    IndexExpr line = IndexExpr::Variable(kLine, lines);
    std::optional<IndexExpr> key;
    if (has_keys) key = IndexExpr::Variable(kKey, keys_);
    Dims extents;
    for (const Axis& axis : nest.axes) extents.push_back(axis.extent);
    Nest plain =
        Reindex(nest, std::move(axes), {Delinearize(key ? line * keys_ + *key : line, extents)});
    return StaysInPlace(link, plain, line, key) ? std::optional(std::move(plain)) : std::nullopt;
  }

  std::optional<ProductGrid> MatchOutput() const {
    const ChainBody::Link& link = chain_.links.back();
    Nest nest = Normalize(link.nest);
    std::optional<Contraction> match = MatchContraction(nest);
    auto reads_scores = [&](const Nest& own, NodeId id) {
      return own[id].kind == Node::Kind::kLoad && IsInner(link.operands[own[id].number]);
    };
    auto weights = std::ranges::find_if(nest.order, [&](NodeId id) {
      return reads_scores(nest, id) && (nest[id].axes & nest.AxesOfKind(Axis::Kind::kReduced));
    });
    if (!match || weights == nest.order.end()) return std::nullopt;
    const Node& load = nest[*weights];
    std::optional<ProductGrid> output =
        AsProduct(nest, *match, load.axes & match->rows ? match->rows : match->columns, load.index);
    if (!output) return std::nullopt;
    const Nest& plain = output->nest;
    if (output->batch.size() != batch_ || output->left.across.size() != rows_ ||
        output->left.along.size() != keys_ || output->right.across.size() > kMaxWidth ||
        !StaysInPlace(link, plain, LineOf(plain), plain.Coordinate(kTerm), /*is_last=*/true) ||
        std::ranges::any_of(plain.Needed({output->right.node}),
                            [&](NodeId id) { return reads_scores(plain, id); })) {
      return std::nullopt;
    }
    output->right.width = Width(output->right.across.size());
    output->left.depth = output->right.depth = AttentionGrid::kKeys;
    PlanPanel(output->right, plain, /*is_for_tensor_cores=*/true);
    output->epilogue_lanes = output->right.across.FitLanes(2);
    return output;
  }

  const ChainBody& chain_;
  const Site& site_;
  int64_t batch_ = 0;
  int64_t rows_ = 0;  // Of each member of the batch.
  int64_t keys_ = 0;
};

}  // namespace

std::optional<Grid> ScheduleAttention(const ChainBody& chain, const Site& site) {
  if (chain.links.size() < 2 || site.is_one_block) return std::nullopt;
  return AttentionMatcher(chain, site).Match();
}

}  // namespace xjitc::gpu
