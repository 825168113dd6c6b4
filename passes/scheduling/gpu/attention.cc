#include "passes/scheduling/gpu/attention.h"

#include <algorithm>

#include "passes/bodies/match_contraction.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/scheduling/gpu/panels.h"

namespace xjitc::gpu {
namespace {

using enum AttentionGrid::Place;

// A thread's registers hold its share of a row of queries and one of results.
constexpr int64_t kMaxWidth = 128;
constexpr int64_t kMinWidth = 32;
constexpr int64_t kMinRows = 16;
// A few blocks that each go through many keys would leave most of the GPU idle.
constexpr int64_t kMinBlocksForManyKeys = 32;
constexpr int64_t kManyKeys = 1024;
constexpr size_t kMaxNodes = 400;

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

IndexExpr Coordinate(const std::vector<Axis>& axes, int axis) {
  return IndexExpr::Variable(axis, axes[axis].extent);
}

// Links may hold their lines in different orders. To compare those without divisions, each nest is
// first given one axis for each digit of the batch and the row, and then the rest of a `Place`.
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

  std::vector<Axis> AfterDigits(std::initializer_list<Axis> others) const {
    std::vector<Axis> axes;
    for (int64_t extent : Join(batch_digits_, row_digits_)) axes.push_back({extent});
    axes.insert(axes.end(), others);
    return axes;
  }
  int digit_count() const { return static_cast<int>(batch_digits_.size() + row_digits_.size()); }

  Nest JoinDigits(const Nest& nest) const {
    std::vector<Axis> axes = {{batch_}, {rows_}};
    Index point = Join(Delinearize(Coordinate(axes, kBatch), batch_digits_),
                       Delinearize(Coordinate(axes, kRow), row_digits_));
    for (const Axis& axis : std::span(nest.axes).subspan(digit_count())) {
      axes.push_back(axis);
      point.push_back(Coordinate(axes, static_cast<int>(axes.size()) - 1));
    }
    return Reindex(nest, axes, {point});
  }

  // Where an inner array has the element of this line, and of the key along the last axis.
  IndexExpr AddressIn(int64_t array, const std::vector<Axis>& axes) const {
    return addresses_.at(array).Substitute([&](int32_t axis) {
      return Coordinate(axes, axis < digit_count() ? axis : static_cast<int>(axes.size()) - 1);
    });
  }

  // The load of the largest inner array that the link reads.
  const Node* InnerLoad(const ChainBody::Link& link, const Nest& nest) const {
    const Node* largest = nullptr;
    for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
      if (IsInner(link.operands[nest[id].number]) &&
          (largest == nullptr || nest.PointCount(nest[id].axes) > nest.PointCount(largest->axes))) {
        largest = &nest[id];
      }
    }
    return largest;
  }

  // The nest over `axes`, such that it reads `load` at its own place. Its other axes become
  // `columns`. Nothing, unless it reads all inner arrays so, and sums over the keys alone.
  std::optional<Nest> Align(const ChainBody::Link& link, const Nest& nest, const Node& load,
                            const std::vector<Axis>& axes, const IndexExpr& columns = 0) const {
    int64_t array = link.operands[load.number];
    if (nest.PointCount(load.axes) != chain_.arrays[array].shape.element_count())
      return std::nullopt;
    Index point(nest.axes.size());
    Spread(nest, InOrder(nest, load.axes, load.index), AddressIn(array, axes), point);
    Spread(nest, InOrder(nest, nest.LoopAxes() & ~load.axes, nest.stores[0].address), columns,
           point);
    bool is_aligned = nest.limits.empty();
    for (int axis = 0; axis < nest.axis_count(); ++axis) {
      point[axis].ForEachVariable(
          [&](int32_t own) { is_aligned &= axes[own].kind == nest.axes[axis].kind; });
    }
    if (!is_aligned) return std::nullopt;
    Nest plain = Reindex(nest, axes, {point});
    auto reads_own = [&](NodeId id) {
      int64_t read = link.operands[plain[id].number];
      return !IsInner(read) || (plain[id].inputs.empty() && (HasKeys(array) || !HasKeys(read)) &&
                                plain[id].index == AddressIn(read, axes));
    };
    return std::ranges::all_of(plain.NodesOfKind(Node::Kind::kLoad), reads_own)
               ? std::optional(std::move(plain))
               : std::nullopt;
  }

  bool HasKeys(int64_t array) const {
    return chain_.arrays[array].shape.element_count() > batch_ * rows_;
  }

  // Notes where the link stores, if that is to inner arrays, at each point to one element.
  bool NoteStores(const ChainBody::Link& link, const Nest& nest) {
    return std::ranges::all_of(nest.stores, [&](const Store& store) {
      int64_t array = link.results[store.result];
      AxisSet axes = store.inner ? nest.LoopAxes() : nest.AxesOfKind(Axis::Kind::kParallel);
      return IsInner(array) && addresses_.emplace(array, store.address).second &&
             chain_.arrays[array].shape.element_count() == nest.PointCount(axes);
    });
  }

  std::optional<ProductGrid> AsProduct(const Nest& by_digits) const {
    Nest nest = JoinDigits(by_digits);
    std::optional<Contraction> sides = MatchContraction(nest);
    if (!sides || (sides->batch & ~AxisBit(kBatch)) != 0) return std::nullopt;
    if (!(sides->rows & AxisBit(kRow))) std::swap(sides->left, sides->right);
    std::optional<ElementType> type = TensorTypeOf(nest, sides->left, sides->right, site_);
    if (type != kF16 && type != kBF16) return std::nullopt;
    if ((nest[sides->left].axes & AxisBit(kColumn)) || (nest[sides->right].axes & AxisBit(kRow)))
      return std::nullopt;
    Sweep sum(nest, AxisBit(kTerm));
    return ProductGrid{
        .nest = nest,
        .reduced = sides->reduced,
        .batch = {nest, AxisBit(kBatch)},
        .left = {sides->left, {nest, AxisBit(kRow)}, sum, AttentionGrid::kRows, 0, *type},
        .right = {sides->right, {nest, AxisBit(kColumn)}, sum, 0, 0, *type},
        .uses_tensor_cores = true};
  }

  static int Width(int64_t size) {
    return static_cast<int>(std::max(CeilPowerOfTwo(size), kMinWidth));
  }

  std::optional<ProductGrid> MatchScores() {
    const ChainBody::Link& link = chain_.links.front();
    Nest nest = link.nest;  // Normalizing would merge digits that a later link may part.
    std::optional<Contraction> match = MatchContraction(nest);
    if (!match || !nest.limits.empty()) return std::nullopt;
    auto in_order = [&](AxisSet set) { return InOrder(nest, set, nest.stores[0].address); };
    Index point(nest.axes.size());
    for (auto [set, digits] :
         {std::pair(match->batch, &batch_digits_), {match->rows, &row_digits_}}) {
      for (int axis : in_order(set)) {
        point[axis] = IndexExpr::Variable(digit_count(), nest.axes[axis].extent);
        digits->push_back(nest.axes[axis].extent);
      }
    }
    batch_ = Product(batch_digits_);
    rows_ = Product(row_digits_);
    keys_ = nest.PointCount(match->columns);
    AxisSet terms = nest.AxesOfKind(Axis::Kind::kReduced);
    std::vector<Axis> axes = AfterDigits({{keys_}, {nest.PointCount(terms), Axis::Kind::kReduced}});
    Spread(nest, in_order(match->columns), Coordinate(axes, digit_count()), point);
    Spread(nest, in_order(terms), Coordinate(axes, digit_count() + 1), point);
    nest = Reindex(nest, axes, {point});
    std::optional<ProductGrid> scores = AsProduct(nest);
    if (!scores || axes.back().extent > kMaxWidth || !NoteStores(link, nest)) return std::nullopt;
    scores->right.width = AttentionGrid::kKeys;
    for (Panel* panel : {&scores->left, &scores->right}) {
      panel->depth = Width(panel->along.size());
      PlanPanel(*panel, scores->nest, /*is_for_tensor_cores=*/true);
    }
    return scores;
  }

  std::optional<Nest> MatchAlongLines(const ChainBody::Link& link) {
    const Nest& nest = link.nest;
    const Node* load = InnerLoad(link, nest);
    auto has_no_identity = [&](NodeId id) { return nest[id].combiner != nullptr; };
    if (load == nullptr || nest.PointCount(load->axes) != nest.PointCount(nest.LoopAxes()) ||
        std::ranges::any_of(nest.NodesOfKind(Node::Kind::kReduce), has_no_identity)) {
      return std::nullopt;
    }
    bool reduces = nest.AxesOfKind(Axis::Kind::kReduced) != 0;
    std::vector<Axis> axes = AfterDigits({});
    if (HasKeys(link.operands[load->number])) {
      axes.push_back({keys_, reduces ? Axis::Kind::kReduced : Axis::Kind::kParallel});
    } else if (reduces) {
      return std::nullopt;
    }
    std::optional<Nest> plain = Align(link, nest, *load, axes);
    return plain && NoteStores(link, *plain) ? std::optional(JoinDigits(*plain)) : std::nullopt;
  }

  std::optional<ProductGrid> MatchOutput() const {
    const ChainBody::Link& link = chain_.links.back();
    Nest nest = Normalize(link.nest);
    const Node* load = InnerLoad(link, nest);
    if (load == nullptr || !HasKeys(link.operands[load->number]) || !MatchContraction(nest) ||
        nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced)) != keys_ ||
        std::ranges::any_of(link.results, [&](int64_t array) { return IsInner(array); })) {
      return std::nullopt;
    }
    int64_t columns = nest.PointCount(nest.LoopAxes() & ~load->axes);
    std::vector<Axis> axes = AfterDigits({{columns}, {keys_, Axis::Kind::kReduced}});
    std::optional<Nest> aligned = Align(link, nest, *load, axes, Coordinate(axes, digit_count()));
    std::optional<ProductGrid> output = aligned ? AsProduct(*aligned) : std::nullopt;
    if (!output || columns > kMaxWidth) return std::nullopt;
    const Nest& plain = output->nest;
    auto reads_scores = [&](NodeId id) {
      return plain[id].kind == Node::Kind::kLoad && IsInner(link.operands[plain[id].number]);
    };
    if (std::ranges::any_of(plain.Needed({output->right.node}), reads_scores)) return std::nullopt;
    output->right.width = Width(columns);
    output->left.depth = output->right.depth = AttentionGrid::kKeys;
    PlanPanel(output->right, plain, /*is_for_tensor_cores=*/true);
    output->epilogue_lanes = output->right.across.FitLanes(2);
    return output;
  }

  const ChainBody& chain_;
  const Site& site_;
  Dims batch_digits_;
  Dims row_digits_;
  int64_t batch_ = 0;
  int64_t rows_ = 0;  // Of each member of the batch.
  int64_t keys_ = 0;
  std::map<int64_t, IndexExpr> addresses_;  // In each inner array, by digits and key.
};

}  // namespace

std::optional<Grid> ScheduleAttention(const ChainBody& chain, const Site& site) {
  if (chain.links.size() < 2 || site.is_one_block) return std::nullopt;
  return AttentionMatcher(chain, site).Match();
}

}  // namespace xjitc::gpu
