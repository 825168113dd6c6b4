#include "passes/scheduling/gpu/attention.h"

#include <algorithm>

#include "passes/bodies/match_contraction.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/scheduling/gpu/panels.h"
#include "passes/scheduling/gpu/running_softmax.h"

namespace xjitc::gpu {
namespace {

using enum AttentionGrid::Place;

constexpr size_t kMaxScoreProducts = 2;
constexpr int64_t kMinWidth = 32;
constexpr int64_t kMinRows = 16;
// A few blocks that each go through many keys would leave most of the GPU idle.
constexpr int64_t kMinBlocksForManyKeys = 32;
constexpr int64_t kManyKeys = 1024;
constexpr size_t kMaxNodes = 400;
constexpr int kShortTile = 32;  // In keys.
constexpr int kLongTile = 64;
constexpr size_t kMaxNodesForLongTile = 100;

// The axes in `set`, with the largest stride in `address` first.
std::vector<int> InOrder(const Nest& nest, AxisSet set, const IndexExpr& address) {
  std::vector<int> axes = nest.List(set);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](int axis) { return nest.Stride(address, axis).value_or(0); });
  return axes;
}

// Gives `axes` the digits of `number`.
void Spread(const Nest& nest, const std::vector<int>& axes, const IndexExpr& number, Index& point) {
  Dims extents;
  for (int axis : axes) extents.push_back(nest.axes[axis].extent);
  Index digits = Delinearize(number, extents);
  for (size_t i = 0; i < axes.size(); ++i) point[axes[i]] = digits[i];
}

int Width(int64_t size) { return static_cast<int>(std::max(CeilPowerOfTwo(size), kMinWidth)); }

void PlanPanels(AttentionGrid& grid, int tile_keys) {
  for (AttentionGrid::Link& link : grid.links) {
    auto* scores = std::get_if<ProductGrid>(&link);
    if (scores == nullptr) continue;
    scores->right.width = tile_keys;
    for (Panel* panel : {&scores->left, &scores->right})
      PlanPanel(*panel, scores->nest, /*is_for_tensor_cores=*/true);
  }
  grid.output.left.depth = grid.output.right.depth = tile_keys;
  PlanPanel(grid.output.right, grid.output.nest, /*is_for_tensor_cores=*/true);
}

// Links may hold their scores in different orders. To compare those without divisions, each nest is
// first given one axis for each digit of the batch, the row and the key, as the first product has
// them. A product has one more axis after those.
class AttentionMatcher {
 public:
  AttentionMatcher(const ChainBody& chain, const Site& site)
      : chain_(chain), site_(site), links_(chain.links.size() - 1) {}

  // A gradient sums down the lines of the first product too, which then `is_turned`.
  std::optional<Grid> Match(bool is_turned) {
    if (!MatchFirst(is_turned)) return std::nullopt;
    for (size_t i = 1; i < links_.size(); ++i) {
      // A product that reads no scores is matched when a later link reads it.
      if (KnownLoad(i, chain_.links[i].nest) != nullptr && !MatchLink(i)) return std::nullopt;
    }
    std::optional<ProductGrid> output = MatchOutput();
    if (!output) return std::nullopt;
    AttentionGrid grid = {.output = *std::move(output)};
    size_t node_count = 0;
    size_t product_count = 0;
    for (const std::optional<AttentionGrid::Link>& link : links_) {
      if (!link) return std::nullopt;
      grid.links.push_back(*link);
      if (const auto* nest = std::get_if<Nest>(&*link)) {
        node_count += nest->order.size();
      } else {
        ++product_count;
      }
    }
    int64_t blocks = Size(kBatch) * CeilDiv(Size(kRow), AttentionGrid::kRows);
    if (Size(kRow) < kMinRows || node_count > kMaxNodes || product_count > kMaxScoreProducts ||
        (Size(kColumn) > kManyKeys && blocks < kMinBlocksForManyKeys) ||
        CounterType(LineCount()) != kU32 || CounterType(Size(kColumn)) != kU32) {
      return std::nullopt;
    }
    bool is_simple = product_count == 1 && node_count <= kMaxNodesForLongTile;
    PlanPanels(grid, is_simple ? LongTile(grid) : kShortTile);
    grid.softmax = MatchRunningSoftmax(chain_, grid);
    grid.rough_nodes = RoughNodes(grid);
    return Grid{"attention", blocks, std::move(grid)};
  }

 private:
  using Kind = ChainBody::Array::Kind;

  int64_t Size(AttentionGrid::Place place) const { return Product(digits_[place]); }
  int64_t LineCount() const { return Size(kBatch) * Size(kRow); }
  bool HasKeys(int64_t array) const {
    return chain_.arrays[array].shape.element_count() > LineCount();
  }

  // The registers hold more keys of one product's scores, and on Hopper yet more if heads are
  // narrow.
  int LongTile(const AttentionGrid& grid) const {
    int64_t keys = Size(kColumn);
    if (keys <= kShortTile) return kShortTile;
    bool has_room = site_.gpu.includes_hopper() &&
                    std::max(grid.output.right.width, grid.ProductOf(0).left.depth) <=
                        AttentionGrid::kMaxWidth / 2;
    bool wastes = 8 * RoundUp(keys, 2 * kLongTile) > 9 * RoundUp(keys, kLongTile);
    return has_room && !wastes ? 2 * kLongTile : kLongTile;
  }

  // Scores exist nowhere else, so nothing sees other bits for the same value.
  std::vector<LinkNode> RoughNodes(const AttentionGrid& grid) const {
    std::vector<LinkNode> nodes;
    for (size_t link = 0; link <= grid.links.size(); ++link) {
      const Nest& nest = grid.NestOf(link);
      bool is_last = link == grid.links.size();
      auto is_score = [&](NodeId id) {
        if (nest[id].kind == Node::Kind::kReduced) return nest.axis_count() > kTerm;
        if (nest[id].kind != Node::Kind::kLoad) return false;
        int64_t array = chain_.links[link].operands[nest[id].number];
        return chain_.arrays[array].kind == Kind::kInner && HasKeys(array);
      };
      for (NodeId id : is_last ? nest.Needed({grid.output.left.node}) : nest.order) {
        if ((nest[id].IsOp(kDivide) || nest[id].IsOp(kExp)) && nest[id].type == kF32 &&
            (nest[id].axes & AxisBit(is_last ? kTerm : kColumn)) &&
            std::ranges::any_of(nest.Needed({id}), is_score)) {
          nodes.push_back({link, id});
        }
      }
    }
    return nodes;
  }

  // Without `keys`, those of the lines alone.
  std::vector<Axis> DigitAxes(std::optional<Axis::Kind> keys) const {
    std::vector<Axis> axes;
    for (int64_t extent : Join(digits_[kBatch], digits_[kRow])) axes.push_back({extent});
    for (int64_t extent : keys ? digits_[kColumn] : Dims()) axes.push_back({extent, *keys});
    return axes;
  }

  // The nest over the first `count` places, with its keys at `key_place`.
  Nest JoinDigits(const Nest& nest, int count, AttentionGrid::Place key_place) const {
    std::vector<Axis> axes(count);
    Index point;
    auto join = [&](int place, const Dims& digits) {
      if (place >= count) return;
      axes[place] = {Product(digits),
                     digits.empty() ? Axis::Kind::kParallel : nest.axes[point.size()].kind};
      point = Join(point, Delinearize(IndexExpr::Variable(place, Product(digits)), digits));
    };
    join(kBatch, digits_[kBatch]);
    join(kRow, digits_[kRow]);
    join(key_place, digits_[kColumn]);
    join(key_place == kColumn ? kTerm : kColumn, {nest.axes.back().extent});
    return Reindex(nest, axes, {point});
  }

  // The load of the largest array that a link before `link` has stored.
  const Node* KnownLoad(size_t link, const Nest& nest) const {
    const Node* largest = nullptr;
    for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
      if (addresses_.contains(chain_.links[link].operands[nest[id].number]) &&
          (largest == nullptr || nest.PointCount(nest[id].axes) > nest.PointCount(largest->axes))) {
        largest = &nest[id];
      }
    }
    return largest;
  }

  // The nest over `axes`, such that its `access` to `array` is at its own place. With `other_kind`,
  // its other axes become one more. Nothing, unless it reduces just where `axes` do.
  std::optional<Nest> Align(const Nest& nest, const IndexExpr& access, int64_t array,
                            std::vector<Axis> axes, std::optional<Axis::Kind> other_kind) const {
    AxisSet own = nest.AxesOf(access);
    AxisSet others = nest.LoopAxes() & ~own;
    if (nest.PointCount(own) != chain_.arrays[array].shape.element_count() ||
        (!other_kind && nest.PointCount(others) > 1) || !nest.limits.empty()) {
      return std::nullopt;
    }
    Index point(nest.axes.size());
    Spread(nest, InOrder(nest, own, access), addresses_.at(array), point);
    if (other_kind) {
      Spread(nest, InOrder(nest, others, nest.stores[0].address),
             IndexExpr::Variable(static_cast<int32_t>(axes.size()), nest.PointCount(others)),
             point);
      axes.push_back({nest.PointCount(others), *other_kind});
    }
    bool is_aligned = true;
    for (int axis = 0; axis < nest.axis_count(); ++axis) {
      point[axis].ForEachVariable(
          [&](int32_t digit) { is_aligned &= axes[digit].kind == nest.axes[axis].kind; });
    }
    return is_aligned ? std::optional(Reindex(nest, axes, {point})) : std::nullopt;
  }

  // Whether the link reads what the others store at its own place alone.
  bool ReadsInPlace(size_t link, const Nest& nest) {
    return std::ranges::all_of(nest.NodesOfKind(Node::Kind::kLoad), [&](NodeId id) {
      int64_t array = chain_.links[link].operands[nest[id].number];
      if (chain_.arrays[array].kind == Kind::kOperand) return true;
      auto [entry, is_new] = addresses_.try_emplace(array, nest[id].index);
      return nest[id].inputs.empty() && entry->second == nest[id].index &&
             (!is_new || MatchMakerOf(array));
    });
  }

  // Notes where the link stores, if that is at each point to one element, and no scores to memory.
  bool NoteStores(size_t link, const Nest& nest) {
    return std::ranges::all_of(nest.stores, [&](const Store& store) {
      int64_t array = chain_.links[link].results[store.result];
      AxisSet axes = store.inner ? nest.LoopAxes() : nest.AxesOfKind(Axis::Kind::kParallel);
      return addresses_.emplace(array, store.address).first->second == store.address &&
             !store.guard.valid() &&
             (chain_.arrays[array].kind == Kind::kInner || !HasKeys(array)) &&
             chain_.arrays[array].shape.element_count() == nest.PointCount(axes);
    });
  }

  // Of a nest over all four places.
  std::optional<ProductGrid> AsProduct(const Nest& nest) const {
    std::optional<Contraction> sides = MatchContraction(nest);
    if (!sides) return std::nullopt;
    if (!(sides->rows & AxisBit(kRow))) std::swap(sides->left, sides->right);
    std::optional<ElementType> type = TensorTypeOf(nest, sides->left, sides->right, site_);
    if ((type != kF16 && type != kBF16) || (nest[sides->left].axes & AxisBit(kColumn)) ||
        (nest[sides->right].axes & AxisBit(kRow))) {
      return std::nullopt;
    }
    Sweep sum(nest, AxisBit(kTerm));
    return ProductGrid{
        .nest = nest,
        .reduced = sides->reduced,
        .batch = {nest, AxisBit(kBatch)},
        .left = {sides->left, {nest, AxisBit(kRow)}, sum, AttentionGrid::kRows, 0, *type},
        .right = {sides->right, {nest, AxisBit(kColumn)}, sum, 0, 0, *type},
        .uses_tensor_cores = true};
  }

  // A panel is filled from memory.
  bool ReadsOnlyOperands(size_t link, const ProductGrid& product, const Panel& panel) const {
    return std::ranges::all_of(product.nest.Needed({panel.node}), [&](NodeId id) {
      const Node& node = product.nest[id];
      return node.kind != Node::Kind::kLoad ||
             chain_.arrays[chain_.links[link].operands[node.number]].kind == Kind::kOperand;
    });
  }

  bool AddScores(size_t link, const std::optional<Nest>& nest) {
    if (!nest || !ReadsInPlace(link, *nest) || !NoteStores(link, *nest)) return false;
    std::optional<ProductGrid> scores = AsProduct(JoinDigits(*nest, 4, kColumn));
    if (!scores || scores->left.along.size() > AttentionGrid::kMaxWidth) return false;
    for (Panel* panel : {&scores->left, &scores->right}) {
      if (!ReadsOnlyOperands(link, *scores, *panel)) return false;
      panel->depth = Width(panel->along.size());
    }
    links_[link] = *std::move(scores);
    return true;
  }

  // Its nest is not normalized, which would merge digits that a later link may part.
  bool MatchFirst(bool is_turned) {
    const Nest& nest = chain_.links[0].nest;
    std::optional<Contraction> match = MatchContraction(nest);
    if (!match || !nest.limits.empty()) return false;
    if (is_turned) std::swap(match->rows, match->columns);
    Index point(nest.axes.size());
    int32_t count = 0;
    for (auto [place, set] :
         {std::pair(kBatch, match->batch), {kRow, match->rows}, {kColumn, match->columns}}) {
      for (int axis : InOrder(nest, set, nest.stores[0].address)) {
        point[axis] = IndexExpr::Variable(count++, nest.axes[axis].extent);
        digits_[place].push_back(nest.axes[axis].extent);
      }
    }
    AxisSet terms = nest.AxesOfKind(Axis::Kind::kReduced);
    Spread(nest, nest.List(terms), IndexExpr::Variable(count, nest.PointCount(terms)), point);
    std::vector<Axis> axes = DigitAxes(Axis::Kind::kParallel);
    axes.push_back({nest.PointCount(terms), Axis::Kind::kReduced});
    return AddScores(0, Reindex(nest, axes, {point}));
  }

  bool MatchMakerOf(int64_t array) {
    for (size_t link = 1; link < links_.size(); ++link) {
      const Nest& nest = chain_.links[link].nest;
      if (chain_.links[link].results != Dims{array} || nest.stores.size() != 1) continue;
      return HasKeys(array) &&
             AddScores(link, Align(nest, nest.stores[0].address, array,
                                   DigitAxes(Axis::Kind::kParallel), Axis::Kind::kReduced));
    }
    return false;
  }

  bool MatchLink(size_t link) {
    const Nest& nest = chain_.links[link].nest;
    const Node& load = *KnownLoad(link, nest);
    int64_t array = chain_.links[link].operands[load.number];
    if (HasKeys(array) && MatchContraction(nest)) {
      return AddScores(link, Align(nest, load.index, array, DigitAxes(Axis::Kind::kParallel),
                                   Axis::Kind::kReduced));
    }
    auto has_no_identity = [&](NodeId id) { return nest[id].combiner != nullptr; };
    bool reduces = nest.AxesOfKind(Axis::Kind::kReduced) != 0;
    if ((reduces && !HasKeys(array)) ||
        std::ranges::any_of(nest.NodesOfKind(Node::Kind::kReduce), has_no_identity)) {
      return false;
    }
    std::optional<Axis::Kind> keys;
    if (HasKeys(array)) keys = reduces ? Axis::Kind::kReduced : Axis::Kind::kParallel;
    std::optional<Nest> aligned = Align(nest, load.index, array, DigitAxes(keys), std::nullopt);
    if (!aligned || !ReadsInPlace(link, *aligned) || !NoteStores(link, *aligned)) return false;
    links_[link] = JoinDigits(*aligned, keys ? 3 : 2, kColumn);
    return true;
  }

  std::optional<ProductGrid> MatchOutput() {
    size_t link = links_.size();
    Nest nest = Normalize(chain_.links[link].nest);
    const Node* load = KnownLoad(link, nest);
    if (load == nullptr || !MatchContraction(nest) ||
        nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced)) != Size(kColumn)) {
      return std::nullopt;
    }
    std::optional<Nest> aligned =
        Align(nest, load->index, chain_.links[link].operands[load->number],
              DigitAxes(Axis::Kind::kReduced), Axis::Kind::kParallel);
    if (!aligned || !ReadsInPlace(link, *aligned)) return std::nullopt;
    std::optional<ProductGrid> output = AsProduct(JoinDigits(*aligned, 4, kTerm));
    if (!output || output->right.across.size() > AttentionGrid::kMaxWidth ||
        !ReadsOnlyOperands(link, *output, output->right)) {
      return std::nullopt;
    }
    output->right.width = Width(output->right.across.size());
    output->epilogue_lanes = output->right.across.FitLanes(2);
    return output;
  }

  const ChainBody& chain_;
  const Site& site_;
  std::vector<std::optional<AttentionGrid::Link>> links_;
  Dims digits_[3];                          // By `Place`.
  std::map<int64_t, IndexExpr> addresses_;  // By digits, in each array that a link stores.
};

}  // namespace

std::optional<Grid> ScheduleAttention(const ChainBody& chain, const Site& site) {
  if (chain.links.size() < 2 || site.is_one_block) return std::nullopt;
  std::optional<Grid> grid = AttentionMatcher(chain, site).Match(/*is_turned=*/false);
  return grid ? grid : AttentionMatcher(chain, site).Match(/*is_turned=*/true);
}

}  // namespace xjitc::gpu
