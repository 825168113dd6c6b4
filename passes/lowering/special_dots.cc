#include "passes/lowering/special_dots.h"

#include <algorithm>
#include <cmath>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

Tensor TypedDot(Tensor lhs, Tensor rhs, DotAttrs attrs, ElementType type) {
  // The core has no dot that widens its factors.
  for (Tensor* factor : {&lhs, &rhs}) {
    if (IsFloat(type) && BitWidth(type) >= 32 && BitWidth(factor->type()) < BitWidth(type))
      *factor = Convert(*factor, type);
  }
  return lhs.builder().Op(kDot, {lhs, rhs}, std::move(attrs), Shape::Array(type));
}

Dims FreeDimensions(const Dims& batch, const Dims& contracting, int64_t rank) {
  return Complement(Join(batch, contracting), rank);
}

// The sums of `sizes` up to and including each group, which is the last dimension.
Tensor GroupEnds(Tensor sizes) {
  Window window(sizes.rank());
  window.back() = {.size = sizes.dim(-1), .padding_low = sizes.dim(-1) - 1};
  Builder& builder = sizes.builder();
  ComputationId add = Combiner(builder.module(), kAdd, sizes.type());
  return builder.Op(kReduceWindow, {sizes, Scalar(builder, sizes.type(), 0)},
                    ReduceWindowAttrs{window, add});
}

// Whether each element of an array of `dims` lies in a group's run along `ragged`. The group's
// bounds vary along the dimensions `leading`, or are scalars.
Tensor InRun(Tensor begin, Tensor end, const Dims& dims, int64_t ragged, Dims leading) {
  leading.resize(begin.rank());
  Tensor position = Iota(begin.builder(), begin.type(), dims, ragged);
  Tensor is_after_begin = position >= Broadcast(begin, dims, leading);
  return is_after_begin & (position < Broadcast(end, dims, leading));
}

// Loops over the groups. `step` gets the operands, the group's number, its bounds and the result.
struct Group {
  Tensor lhs, rhs, number, begin, end;
};
Tensor ForEachGroup(Tensor op, absl::FunctionRef<Tensor(const Group&, Tensor result)> step) {
  Tensor sizes = Convert(op.operand(2), kS64);
  Tensor ends = GroupEnds(sizes);
  int64_t last = sizes.rank() - 1;
  Tensors state = {Zeros(op.builder(), op.shape()), op.operand(0), op.operand(1), ends - sizes,
                   ends};
  return For(sizes.dim(last), state, [&](Tensor g, Tensors s) {
    s[0] = step({s[1], s[2], g, RowAt(s[3], last, g), RowAt(s[4], last, g)}, s[0]);
    return s;
  })[0];
}

// The dimension numbers of a dot with one group of the second operand.
DotAttrs WithoutGroupDimension(DotAttrs dot, int64_t group_dimension) {
  for (Dims* list : {&dot.rhs_batch_dims, &dot.rhs_contracting_dims}) {
    for (int64_t& d : *list) d -= d > group_dimension ? 1 : 0;
  }
  return dot;
}

// A group wastes half a tile, and each tile takes as long as some more rows to fetch its matrix.
int64_t TileRows(int64_t rows, int64_t groups) {
  constexpr double kRowsOfFetching = 16;
  constexpr int64_t kStep = 6;  // The rows of a product's usual register tile.
  double best = std::sqrt(2 * kRowsOfFetching *
                          static_cast<double>(CeilDiv(rows, std::max<int64_t>(groups, 1))));
  return std::min(rows, RoundUp(static_cast<int64_t>(best), kStep));
}

// Each group's rows meet its own matrix. A group's size is known only at run time, so its rows are
// taken in tiles of a fixed size, and the work is that of one dense dot plus a tile per group.
Tensor RaggedRows(Tensor op) {
  const RaggedDotAttrs& attrs = op.attrs<RaggedDotAttrs>();
  const Dims& batch = attrs.dot.lhs_batch_dims;
  int64_t ragged = attrs.lhs_ragged_dims[0];
  Dims free = FreeDimensions(batch, attrs.dot.lhs_contracting_dims, op.operand(0).rank());
  int64_t result_ragged = IndexOf(Join(batch, free), ragged);
  int64_t rows = op.dim(result_ragged);
  int64_t tile = TileRows(rows, op.operand(2).dim(-1));
  DotAttrs dot = WithoutGroupDimension(attrs.dot, attrs.rhs_group_dims[0]);
  Tensor sizes = Convert(op.operand(2), kS64);
  Tensor ends = GroupEnds(sizes);
  Tensor begins = ends - sizes;
  int64_t last = sizes.rank() - 1;
  Dims all = Sequence(0, last);
  // The tiles of a group cover its rows in every member of the batch.
  Tensor firsts = Min(Max(Reduce(kMinimum, begins, all), 0), rows);
  Tensor limits = Min(Max(Reduce(kMaximum, ends, all), firsts), rows);
  Tensor counts = (limits - firsts + (tile - 1)) / tile;
  Tensor tiles_so_far = GroupEnds(counts);
  Tensor origins = firsts - (tiles_so_far - counts) * tile;
  enum : uint8_t { kResult, kNumber, kTilesSoFar, kOrigins, kBegins, kEnds, kLhs, kRhs };
  Builder& builder = op.builder();
  return While(
      {Zeros(builder, op.shape()), Scalar(builder, kS64, 0), tiles_so_far, origins, begins, ends,
       op.operand(0), op.operand(1)},
      [](const Tensors& s) {
        return s[kNumber] < ElementOf(s[kTilesSoFar], s[kTilesSoFar].dim(0) - 1);
      },
      [&](Tensors s) {
        Tensor group = Reduce(kAdd, Convert(s[kTilesSoFar] <= s[kNumber], kS64), {0});
        Tensor origin = RowAt(s[kOrigins], 0, group);
        Tensor start = Min(origin + s[kNumber] * tile, rows - tile);
        Tensor matrix = RowAt(s[kRhs], attrs.rhs_group_dims[0], group);
        Tensor product =
            TypedDot(DynamicSliceInDim(s[kLhs], ragged, start, tile), matrix, dot, op.type());
        Tensor begin = RowAt(s[kBegins], last, group) - start;
        Tensor end = RowAt(s[kEnds], last, group) - start;
        Tensor is_ours = InRun(begin, end, product.dims(), result_ragged, all);
        Tensor old = DynamicSliceInDim(s[kResult], result_ragged, start, tile);
        s[kResult] = DynamicUpdateSliceInDim(s[kResult], Select(is_ours, product, old),
                                             result_ragged, start);
        s[kNumber] = s[kNumber] + 1;
        return s;
      })[kResult];
}

// Each group contracts its own run. Both operands are masked, since 0 times infinity is not 0.
Tensor RaggedContraction(Tensor op) {
  const RaggedDotAttrs& attrs = op.attrs<RaggedDotAttrs>();
  Dims lhs_paired = Join(attrs.dot.lhs_batch_dims, attrs.dot.lhs_contracting_dims);
  Dims rhs_paired = Join(attrs.dot.rhs_batch_dims, attrs.dot.rhs_contracting_dims);
  int64_t pair = IndexOf(lhs_paired, attrs.lhs_ragged_dims[0]);
  return ForEachGroup(op, [&](const Group& group, Tensor result) {
    auto mask = [&](Tensor x, const Dims& paired) {
      Tensor is_ours = InRun(group.begin, group.end, x.dims(), paired[pair], paired);
      return Select(is_ours, x, Zeros(x.builder(), x.shape()));
    };
    Tensor lhs = mask(group.lhs, lhs_paired);
    Tensor product = TypedDot(lhs, mask(group.rhs, rhs_paired), attrs.dot, op.type());
    return WithRowAt(result, 0, group.number, product);
  });
}

// Repeats each scale over its block of an array of `dims`.
Tensor SpreadScales(Tensor scales, const Dims& dims) {
  if (scales.rank() == 0) return scales;
  Dims blocked, kept;
  for (int64_t d = 0; d < scales.rank(); ++d) {
    kept.push_back(std::ssize(blocked));
    blocked.push_back(scales.dim(d));
    if (dims[d] != scales.dim(d)) blocked.push_back(dims[d] / scales.dim(d));
  }
  return Reshape(Broadcast(scales, blocked, kept), dims);
}

}  // namespace

Tensor RunsOfGroups(Tensor sizes, int64_t rows) {
  Tensor ends = GroupEnds(sizes);
  return InRun(ends - sizes, ends, {sizes.dim(0), rows}, 1, {0});
}

Tensor DecomposeRaggedDot(Tensor op) {
  const RaggedDotAttrs& attrs = op.attrs<RaggedDotAttrs>();
  if (Contains(attrs.dot.lhs_batch_dims, attrs.lhs_ragged_dims[0])) {
    return TypedDot(op.operand(0), op.operand(1), attrs.dot, op.type());
  }
  if (op.operand(2).dim(-1) == 0) return Zeros(op.builder(), op.shape());
  return attrs.rhs_group_dims.empty() ? RaggedContraction(op) : RaggedRows(op);
}

Tensor DecomposeScaledDot(Tensor op) {
  ElementType type = IsComplex(op.type()) || op.type() == kF64 ? op.type() : kF32;
  auto scaled = [&](int64_t i) {
    Tensor x = Convert(op.operand(i), type);
    return x * SpreadScales(Convert(op.operand(i + 2), type), x.dims());
  };
  Tensor lhs = scaled(0);
  return Convert(Dot(lhs, scaled(1), op.attrs<DotAttrs>()), op.type());
}

}  // namespace xjitc
