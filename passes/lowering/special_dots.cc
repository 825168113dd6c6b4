#include "passes/lowering/special_dots.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

Tensor TypedDot(Tensor lhs, Tensor rhs, DotAttrs attrs, ElementType type) {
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

// Each group's rows meet its own matrix. A group's size is known only at run time, so its rows are
// taken in tiles of a fixed size, and the work is that of one dense dot plus a tile per group.
Tensor RaggedRows(Tensor op) {
  constexpr int64_t kTileRows = 64;
  const RaggedDotAttrs& attrs = op.attrs<RaggedDotAttrs>();
  const Dims& batch = attrs.dot.lhs_batch_dims;
  int64_t ragged = attrs.lhs_ragged_dims[0];
  Dims free = FreeDimensions(batch, attrs.dot.lhs_contracting_dims, op.operand(0).rank());
  int64_t result_ragged = IndexOf(Join(batch, free), ragged);
  int64_t rows = op.dim(result_ragged);
  int64_t tile = std::min(rows, kTileRows);
  DotAttrs dot = WithoutGroupDimension(attrs.dot, attrs.rhs_group_dims[0]);
  return ForEachGroup(op, [&](const Group& group, Tensor result) {
    Dims all = Sequence(0, group.begin.rank());
    Tensor first = Max(Reduce(kMinimum, group.begin, all), 0);
    Tensor last = Min(Reduce(kMaximum, group.end, all), rows);
    return While(
        {result, first, last, group.lhs, group.rhs, group.number, group.begin, group.end},
        [](const Tensors& s) { return s[1] < s[2]; },
        [&](Tensors s) {
          Tensor start = Min(s[1], rows - tile);
          Tensor matrix = RowAt(s[4], attrs.rhs_group_dims[0], s[5]);
          Tensor product =
              TypedDot(DynamicSliceInDim(s[3], ragged, start, tile), matrix, dot, op.type());
          Tensor begin = s[6] - start;
          Tensor is_ours = InRun(begin, s[7] - start, product.dims(), result_ragged, all);
          Tensor old = DynamicSliceInDim(s[0], result_ragged, start, tile);
          s[0] = DynamicUpdateSliceInDim(s[0], Select(is_ours, product, old), result_ragged, start);
          s[1] = s[1] + tile;
          return s;
        })[0];
  });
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

Tensor DecomposeRaggedDot(Tensor op) {
  const RaggedDotAttrs& attrs = op.attrs<RaggedDotAttrs>();
  if (Contains(attrs.dot.lhs_batch_dims, attrs.lhs_ragged_dims[0])) {
    return TypedDot(op.operand(0), op.operand(1), attrs.dot, op.type());
  }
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
