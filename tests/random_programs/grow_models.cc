// Steps for what shipped models bring: sizes that each run chooses, quantized weights, and data of
// many rows.

#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {
namespace {

// A scale for each run of `x.dim(terms) / groups` terms, spread over `dims`.
Tensor SpreadOverGroups(Tensor scales, const Dims& dims, int64_t terms) {
  Dims grouped = scales.dims();
  grouped.insert(grouped.begin() + terms + 1, dims[terms] / scales.dim(terms));
  return Reshape(Broadcast(scales, grouped, Complement({terms + 1}, std::ssize(grouped))), dims);
}

}  // namespace

// One op on `x`, which moves its dynamic dimension `along` or leaves it where it is.
Tensor Grower::DynamicOp(Tensor x, int64_t& along) {
  Dims others = Complement({along}, x.rank());
  switch (random_.Below(6)) {
    case 0:
      return Reverse(x, {along});
    case 1:
      return Fits(Join(x.dims(), {2})) ? Concatenate({x, x}, along) : x;
    case 2:
      return Transpose(x, Join({std::exchange(along, 0)}, others));
    case 3:
      return x - Broadcast(Reduce(kMaximum, x, {along}), x.dims(), others);
    case 4:
      return x * Convert(Iota(builder_, kS32, x.dims(), along) % 3, x.type());
    default: {
      if (others.empty()) return x;
      int64_t terms = random_.OneOf(others);
      int64_t width =
          Limited({AnySize() + 1}, theme_.max_elements / Volume(x.dims()) * x.dim(terms))[0];
      if (width * x.dim(terms) > theme_.max_elements) return x;
      Tensor weights = Convert(Fresh(kS8, {x.dim(terms), width}) % 3, x.type());
      along -= along > terms ? 1 : 0;
      return Dot(x, weights, {{}, {terms}, {}, {0}});
    }
  }
}

// Shortens a dimension at run time, works on what is left, and sums along it.
Tensor Grower::DynamicSizeStep(Tensor x) {
  x = Convert(WithRank(x, 1), kS32);
  if (random_.Percent(50)) x = Convert(x % 5, kF32);
  int64_t along = AnyDimension(x);
  Tensor size = Min(Max(Index(kS32, {}, x.dim(along)), random_.Below(2)), x.dim(along));
  x = builder_.Op(kSetDimensionSize, {x, size}, DimensionsAttrs{{along}});
  for (int64_t i = random_.Between(1, 3); i > 0; --i) x = DynamicOp(x, along);
  int64_t rest = Product(x.dims()) / x.dim(along);
  bool is_product = x.rank() <= 2 && rest * rest <= theme_.max_elements && random_.Percent(40);
  Tensor total = is_product ? Dot(x, x, {{}, {along}, {}, {along}}) : Reduce(kAdd, x, {along});
  return builder_.Add({.opcode = kCopy,
                       .shape = Shape::Array(total.type(), total.dims()),
                       .operands = {total.id()},
                       .name = "total"});
}

Tensor Grower::Dequantized(Tensor values, int64_t terms, int64_t groups, bool has_zeros) {
  Dims dims = values.dims();
  dims[terms] = groups;
  auto spread = [&](ElementType type) {
    return SpreadOverGroups(Convert(Fresh(type, dims), kF32), values.dims(), terms);
  };
  Tensor x = Convert(values, kF32);
  if (has_zeros) x = x - spread(values.type());
  return x * spread(random_.OneOf({kF32, kF16, kBF16}));
}

// A layer whose weights, and maybe whose activations, are quantized by channels or by groups.
Tensor Grower::QuantizedLayerStep(Tensor x) {
  if (depth_ > 0) return x;
  int64_t groups = random_.OneOf({1, 1, 2, 3, 5});
  int64_t depth = groups * random_.OneOf({8, 16, 32, 32, 64, 72, 128});
  int64_t width = random_.OneOf({8, 16, 16, 32, 48, 64, 96, 21});
  int64_t rows = random_.OneOf({1, 1, 2, 3, 4, 7, 9, 13, 30});
  ElementType type = random_.OneOf({kS8, kS8, kU8, kS4, kS4, kU4, kS2, kF8E4M3FN, kF4E2M1FN});
  int64_t terms = random_.Below(2);
  Tensor stored =
      builder_.Parameter(Shape::Array(type, terms == 0 ? Dims{depth, width} : Dims{width, depth}));
  DotAttrs attrs = {.lhs_contracting_dims = {1}, .rhs_contracting_dims = {terms}};
  if (IsInteger(type) && random_.Percent(15))
    return Dot(Convert(Fit(x, kS8, {rows, depth}), kS32), Convert(stored, kS32), attrs);
  Tensor weights = Dequantized(stored, terms, groups, IsInteger(type) && random_.Percent(30));
  if (random_.Percent(50)) return Dot(Fit(x, kF32, {rows, depth}), weights, attrs);
  return Dot(Dequantized(Fit(x, kS8, {rows, depth}), 1, groups, false), weights, attrs);
}

// A layer that follows the last of `layers`, and may read an earlier one, as a gradient does.
Tensor Grower::RowwiseOp(const Tensors& layers) {
  Tensor x = layers.back();
  Tensor other = random_.OneOf(layers);
  int64_t last = x.rank() - 1;
  Dims rows = Sequence(0, last);
  switch (random_.Below(4)) {
    case 0:
      return x - Broadcast(Reduce(random_.OneOf({kAdd, kMaximum}), other, {last}), x.dims(), rows);
    case 1:
      return Select(other > 0, other, 1) *
             Broadcast(Dot(x, Fresh(x.type(), {x.dim(last)}), {{}, {last}, {}, {0}}), other.dims(),
                       rows);
    default: {
      int64_t width = random_.Percent(50) ? other.dim(last) : random_.OneOf({1, 3, 16, 20, 33});
      Tensor y = Dot(x, Fresh(x.type(), {x.dim(last), width}), {{}, {last}, {}, {0}});
      return y.dims() == other.dims() ? Select(other > 0, y, 0) : Min(Max(y, -2), 2);
    }
  }
}

Tensor Grower::SumOverRows(const Tensors& layers) {
  Tensor x = random_.OneOf(layers);
  Dims rows = Sequence(0, x.rank() - 1);
  if (random_.Percent(20)) return Reduce(kAdd, x, Sequence(0, x.rank()));
  if (random_.Percent(35)) return Reduce(kAdd, random_.Percent(50) ? x * x : x, rows);
  if (x.rank() == 3 && random_.Percent(40))
    return Dot(x, random_.OneOf(layers), {{0}, {1}, {0}, {1}});
  return Dot(x, random_.OneOf(layers), {{}, rows, {}, rows});
}

// Works on each of many rows, whose number may have no divisor, and sums across them.
Tensor Grower::ManyRowsStep(Tensor x) {
  if (depth_ > 0 || theme_.max_elements <= 100'000) return x;
  int64_t width = random_.OneOf({3, 5, 8, 10, 24, 50, 64});
  int64_t runs = random_.OneOf({1, 1, 1, 2, 5});
  int64_t length = random_.Between(1, 2) * theme_.max_elements / (width * runs);
  length = random_.Percent(30) ? length / 64 * 64 : length + random_.Below(100);
  ElementType type = random_.OneOf({kF32, kF32, kF32, kF64, kS32});
  Tensors layers = {Fresh(type, runs == 1 ? Dims{length, width} : Dims{runs, length, width})};
  for (int64_t i = random_.Between(1, 4); i > 0; --i) {
    layers.push_back(RowwiseOp(layers));
    if (random_.Percent(40)) continue;
    Tensor sum = SumOverRows(layers);
    if (random_.Percent(40)) sum = Like(sum) - sum * 2;
    Keep(random_.Percent(25) ? Mix(sum, Fit(SumOverRows(layers), type, sum.dims())) : sum);
  }
  return random_.Percent(30) ? layers.back() : SumOverRows(layers);
}

}  // namespace xjitc::random_programs
