// A known matrix whose columns are zero outside a moving band, as the weights of a resize are.
//
// Its columns go in blocks, each of which needs one short run of the terms. The dot becomes a batch
// of small ones, between those runs of the other factor and what is left of the blocks.

#include <algorithm>

#include "ir/support/limits.h"
#include "passes/simplify/matchers.h"
#include "passes/sparse/rules.h"

namespace xjitc {
namespace {

constexpr int64_t kMinTerms = 24;
constexpr int64_t kMinUses = 16;  // Of each weight.
// The runs must spare at least this factor of the products.
constexpr int64_t kMinGain = 3;
// Along a dimension that lies last, a block's columns fill vectors. Else they are a tile's rows.
constexpr int64_t kMinInnerElements = 16;
constexpr Interval kColumnsInLanes = {8, 16};
constexpr Interval kColumnsInRows = {2, 4};
constexpr int64_t kSamples = 61;

// A matrix of terms by columns.
struct Weights {
  double At(int64_t term, int64_t column) const { return values.GetDouble(Position(term, column)); }
  int64_t Position(int64_t term, int64_t column) const {
    return is_turned ? column * terms + term : term * columns + column;
  }

  Literal values;
  bool is_turned;
  int64_t terms;
  int64_t columns;
};

// Constants are mostly dense weights, which a few samples show. A table that is computed is worth
// evaluating if it comes from positions.
std::optional<Literal> LikelyBand(Tensor x, ConstantFolder& constants) {
  if (!constants.IsKnown(x)) return std::nullopt;
  if (x.opcode() != kConstant) return constants.ValueOfTable(x);
  const Literal& values = x.attrs<ConstantAttrs>().literal;
  int64_t zeros = 0;
  for (int64_t i = 0; i < kSamples; ++i)
    zeros += values.GetDouble(i * ElementCount(x) / kSamples) == 0;
  return 2 * zeros > kSamples ? std::optional(values) : std::nullopt;
}

// The most columns, among `choices`, that leave the fewest over.
int64_t BlockWidth(int64_t columns, Interval choices) {
  auto waste = [&](int64_t width) { return std::pair(RoundUp(columns, width), width % 4 != 0); };
  int64_t best = choices.max;
  for (int64_t width = choices.max; width >= choices.min; --width)
    best = waste(width) < waste(best) ? width : best;
  return best;
}

// Block i has all its weights among the `length` terms from `starts[i]` on.
struct Band {
  int64_t width;
  std::vector<int32_t> starts;
  int64_t length = 1;
};

Band FindBand(const Weights& weights, int64_t width) {
  Band band = {width};
  for (int64_t first = 0; first < weights.columns; first += width) {
    auto is_zero = [&](int64_t term) {
      return std::ranges::all_of(std::views::iota(first, std::min(first + width, weights.columns)),
                                 [&](int64_t column) { return weights.At(term, column) == 0; });
    };
    int64_t begin = 0, end = weights.terms;
    while (begin < end && is_zero(begin)) ++begin;
    while (begin < end && is_zero(end - 1)) --end;
    band.starts.push_back(static_cast<int32_t>(begin));
    band.length = std::max(band.length, end - begin);
  }
  for (int32_t& start : band.starts)
    start = std::min(start, static_cast<int32_t>(weights.terms - band.length));
  return band;
}

// By block, term of its run, and column.
Literal BlocksOf(const Weights& weights, const Band& band) {
  Literal blocks(Shape::Array(weights.values.shape().type,
                              {std::ssize(band.starts), band.length, band.width}));
  for (int64_t column = 0; column < weights.columns; ++column) {
    int64_t block = column / band.width;
    for (int64_t i = 0; i < band.length; ++i) {
      blocks.SetBits((block * band.length + i) * band.width + column % band.width,
                     weights.values.GetBits(weights.Position(band.starts[block] + i, column)));
    }
  }
  return blocks;
}

// `order`, with `parts` at `position`.
Dims Inserting(Dims order, int64_t position, const Dims& parts) {
  order.insert(order.begin() + position, parts.begin(), parts.end());
  return order;
}

// The product of `x` along dimension `d`, whose place the columns take.
Tensor MultiplyInBlocks(Tensor dot, Tensor x, int64_t d, const Weights& weights, const Band& band) {
  Builder& builder = dot.builder();
  int64_t count = std::ssize(band.starts), rank = x.rank();
  Tensor starts = Constant(builder, Literal::FromVector(Shape::Array(kS32, {count}), band.starts));
  GatherAttrs attrs = {.offset_dims = Complement({d}, rank + 1),
                       .start_index_map = {d},
                       .index_vector_dim = 1,
                       .slice_sizes = x.dims()};
  attrs.slice_sizes[d] = band.length;
  Tensor runs = builder.Op(kGather, {x, starts}, attrs);
  Tensor blocks = Constant(builder, BlocksOf(weights, band));
  Tensor sums = DotLike(dot, {Factor{runs, {d}, {d + 1}}, Factor{blocks, {0}, {1}}});
  sums = Transpose(sums, Inserting(Sequence(1, rank), d, {0, rank}));
  Tensor first = Broadcast(starts, sums.dims(), {d});
  Tensor last = Broadcast(starts + (band.length - 1), sums.dims(), {d});
  sums = RestoreNans(sums, {first, last}, {x, {}, {d}}, Iota(builder, kS32, x.dims(), d),
                     Complement({d, d + 1}, rank + 1));
  Dims dims = x.dims();
  dims[d] = count * band.width;
  return SliceInDim(Reshape(sums, dims), d, 0, weights.columns);
}

}  // namespace

std::optional<Tensor> MultiplyByBand(Tensor dot, int side, ConstantFolder& constants) {
  Factors factors = FactorsOf(dot);
  const Factor& sparse = factors[side];
  Tensor matrix = sparse.value, x = factors[1 - side].value;
  if (!IsFloat(dot.type()) || matrix.rank() != 2 || sparse.contracting.size() != 1 ||
      x.rank() == kMaxRank)
    return std::nullopt;
  int64_t terms = matrix.dim(sparse.contracting[0]);
  if (terms < kMinTerms || !std::in_range<int32_t>(terms) || ElementCount(x) < kMinUses * terms)
    return std::nullopt;
  std::optional<Literal> values = LikelyBand(matrix, constants);
  if (!values) return std::nullopt;
  Weights weights = {*std::move(values), sparse.contracting[0] == 1, terms,
                     ElementCount(matrix) / terms};

  // One such product often follows another, whose result then keeps the order that it was made in.
  Dims order = Sequence(0, x.rank());
  for (; x.opcode() == kTranspose; x = x.operand(0)) order = Pick(DimensionsOf(x), order);
  int64_t d = order[factors[1 - side].contracting[0]];
  bool is_last = RowMajorStrides(x.dims())[d] < kMinInnerElements;
  Band band =
      FindBand(weights, BlockWidth(weights.columns, is_last ? kColumnsInLanes : kColumnsInRows));
  if (kMinGain * band.length * RoundUp(weights.columns, band.width) > ElementCount(matrix))
    return std::nullopt;
  Dims free = Pick(order, factors[1 - side].Free());
  return Transpose(MultiplyInBlocks(dot, x, d, weights, band),
                   Inserting(free, FirstFree(factors, side), {d}));
}

}  // namespace xjitc
