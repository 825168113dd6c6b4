// Steps that add a dot or a convolution: any valid one, or one of the forms that models use.

#include <algorithm>

#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {
namespace {

Tensor Softmax(Tensor x) {
  int64_t last = x.rank() - 1;
  auto spread = [&](Opcode combiner, Tensor y) {
    return Broadcast(Reduce(combiner, y, {last}), y.dims(), Sequence(0, last));
  };
  Tensor weights = Exp(x - spread(kMaximum, x));
  return weights / spread(kAdd, weights);
}

Tensor TypedDot(Tensor lhs, Tensor rhs, DotAttrs attrs, ElementType type) {
  return lhs.builder().Op(kDot, {lhs, rhs}, std::move(attrs), Shape::Array(type));
}

}  // namespace

ElementType Grower::ProductType(ElementType operand) {
  if (BitWidth(operand) >= 32 || (BitWidth(operand) == 16 && random_.Percent(50))) return operand;
  return IsFloat(operand) ? kF32 : kS32;
}

Tensor Grower::DotStep(Tensor x) {
  if (x.type() == kPred) x = Convert(x, NumberType());
  if (x.rank() == 0 || x.rank() > 4) x = Fit(x, x.type(), AnyDims(2));
  DotAttrs attrs;
  Dims free;
  for (int64_t d : random_.Permutation(x.rank())) {
    bool contracts = random_.Percent(attrs.lhs_contracting_dims.empty() ? 90 : 15);
    (contracts             ? attrs.lhs_contracting_dims
     : random_.Percent(25) ? attrs.lhs_batch_dims
                           : free)
        .push_back(d);
  }
  Dims paired = Pick(x.dims(), Join(attrs.lhs_batch_dims, attrs.lhs_contracting_dims));
  int64_t kept = Product(Pick(x.dims(), Join(attrs.lhs_batch_dims, free)));
  int64_t room = std::min(2 * theme_.max_elements / std::max<int64_t>({Product(paired), kept, 1}),
                          MaxProducts() / std::max<int64_t>(x.shape().element_count(), 1));
  Dims dims = Join(paired, Limited(AnyDims(random_.OneOf({0, 1, 1, 1, 1, 2})), room));
  Dims places = random_.Permutation(std::ssize(dims));
  auto batch_end = places.begin() + std::ssize(attrs.lhs_batch_dims);
  attrs.rhs_batch_dims = {places.begin(), batch_end};
  attrs.rhs_contracting_dims = {batch_end, places.begin() + std::ssize(paired)};
  Tensor y = Operand(x.type(), Pick(dims, InversePermutation(places)));
  if (random_.Percent(40)) {
    std::swap(x, y);
    std::swap(attrs.lhs_batch_dims, attrs.rhs_batch_dims);
    std::swap(attrs.lhs_contracting_dims, attrs.rhs_contracting_dims);
  }
  return TypedDot(x, y, attrs, ProductType(x.type()));
}

Tensor Grower::DenseLayerStep(Tensor x) {
  x = Convert(WithRank(x, 1), NumberType());
  int64_t depth = x.dim(-1), elements = x.shape().element_count();
  int64_t room = std::min(2 * theme_.max_elements / std::max(depth, elements / depth),
                          MaxProducts() / elements);
  int64_t width = Limited({AnySize()}, room)[0];
  bool is_transposed = random_.Percent(25);
  Tensor weights = Fresh(x.type(), is_transposed ? Dims{width, depth} : Dims{depth, width});
  DotAttrs attrs = {.lhs_contracting_dims = {x.rank() - 1},
                    .rhs_contracting_dims = {is_transposed}};
  Tensor y = TypedDot(x, weights, attrs, ProductType(x.type()));
  if (random_.Percent(10)) Keep(y);
  y = y + Broadcast(Fresh(y.type(), {width}), y.dims(), {y.rank() - 1});
  if (random_.Percent(50)) y = Max(y, 0);
  // As the head of a model reads only some tokens.
  if (random_.Percent(85)) return y;
  return (this->*random_.OneOf(
                     {&Grower::SliceStep, &Grower::DynamicSliceStep, &Grower::GatherStep}))(y);
}

// On arrays of (heads, positions, features).
// As JAX writes it: the heads that share their keys come first in the softmax alone.
Tensor Grower::GroupedAttention(Tensor x) {
  int64_t heads = random_.Between(1, 3);
  int64_t group = random_.Between(2, 3);
  int64_t queries = random_.OneOf({64, 70, 96, 256});
  int64_t keys = random_.OneOf({33, 64, 100, 160});
  int64_t features = random_.OneOf({4, 8, 17});
  Tensor q = Fit(x, kF32, {queries, heads, group, features});
  Tensor scores = Dot(q, Operand(kF32, {keys, heads, features}), {{1}, {3}, {1}, {2}}) * 0.125;
  scores = Transpose(scores, {2, 0, 1, 3});
  if (random_.Percent(60)) {
    Tensor query = Iota(builder_, kS32, scores.dims(), 2);
    Tensor key = Iota(builder_, kS32, scores.dims(), 3);
    Tensor is_seen = key <= query;
    if (random_.Percent(40))
      is_seen = is_seen & (key > Min(query, keys - 1) - random_.Between(1, 60));
    scores = random_.Percent(70) ? Select(is_seen, scores, -INFINITY)
                                 : scores + Select(is_seen, FullLike(scores, 0), -1e30);
  }
  return Dot(Softmax(scores), Operand(kF32, {keys, heads, features}), {{1}, {3}, {1}, {0}});
}

Tensor Grower::AttentionStep(Tensor x) {
  if (theme_.max_elements > 30'000 && random_.Percent(30)) return GroupedAttention(x);
  Dims sizes = {random_.Between(1, 3), AnySize() + 1, AnySize() + 1, AnySize() + 1};
  while (std::ranges::any_of(
      Sequence(1, 4), [&](int64_t d) { return Product(sizes) / sizes[d] > theme_.max_elements; })) {
    sizes = Limited(sizes, Product(sizes) / 2);
  }
  auto [heads, queries, keys, features] = std::tuple(sizes[0], sizes[1], sizes[2], sizes[3]);
  ElementType type = FloatType();
  // Heads may be stored side by side, as a projection leaves them.
  bool is_interleaved = random_.Percent(50);
  auto by_head = [&](int64_t positions, bool from_x) {
    Dims dims =
        is_interleaved ? Dims{positions, heads, features} : Dims{heads, positions, features};
    Tensor y = from_x ? Fit(x, type, dims) : Operand(type, dims);
    return is_interleaved ? Transpose(y, {1, 0, 2}) : y;
  };
  Tensor q = by_head(queries, /*from_x=*/true);
  Tensor scores = Dot(q, by_head(keys, /*from_x=*/false), {{0}, {2}, {0}, {2}}) * 0.125;
  if (random_.Percent(50)) {
    Tensor query = Iota(builder_, kS32, scores.dims(), 1);
    scores = Select(Iota(builder_, kS32, scores.dims(), 2) <= query, scores,
                    random_.OneOf<double>({-1e4, -INFINITY}));
  }
  Tensor weights = Softmax(scores);
  if (random_.Percent(10)) Keep(weights);
  Tensor result = Dot(weights, by_head(keys, /*from_x=*/false), {{0}, {2}, {0}, {1}});
  return is_interleaved ? Reshape(Transpose(result, {1, 0, 2}), {queries, heads * features})
                        : result;
}

// Large enough for the fast algorithms. Most windows of the mask are empty, and must give 0.
Tensor Grower::MaskConvolutionStep(Tensor x) {
  if (depth_ > 0 || theme_.max_elements <= 10'000) return x;
  int64_t features = random_.OneOf({32, 64});
  Dims dims = {random_.Between(1, 2), random_.Between(22, 27), random_.Between(22, 27), features};
  Tensor pixels = Iota(builder_, kS32, dims, 1) * 5 + Iota(builder_, kS32, dims, 2);
  Tensor is_lit = Eq(pixels % random_.Between(23, 60), 0);
  Tensor mask = Convert(is_lit & Fresh(kPred, dims), kF32);
  Tensor weights = builder_.Parameter(Shape::Array(kF32, {3, 3, features, 32}));
  WindowDimension side = {.size = 3, .padding_low = 1, .padding_high = 1};
  ConvolutionAttrs attrs = {{side, side}, {0, 3, {1, 2}, 2, 3, {0, 1}, 0, 3, {1, 2}}};
  return builder_.Op(kConvolution, {mask, weights}, attrs);
}

Tensor Grower::ConvolutionStep(Tensor x) {
  int64_t spatial = random_.OneOf({0, 1, 1, 2, 2, 2, 2, 2, 3}), rank = spatial + 2;
  // Each array has its dimensions in the order (batch or input, feature or output, space...).
  Dims input = Join({random_.Between(1, 3)}, AnyDims(rank - 1));
  std::ranges::replace(input, 0, 1);
  bool is_plain = random_.Percent(35);  // 3 x 3, which has fast algorithms of its own.
  if (is_plain && theme_.max_elements > 10'000) {
    for (int64_t& size : input) size = random_.Between(4, 30);
    input[0] = random_.Between(1, 4);
    input[1] = random_.OneOf({3, 16, 20, 32, 64, 128});
  }
  input = Limited(input, theme_.max_elements);
  // Few outputs, in all or in each of many groups, which fill no vector.
  bool is_narrow = !is_plain && spatial > 0 && theme_.max_elements > 1000 && random_.Percent(25);
  int64_t groups = is_narrow ? random_.OneOf({1, 1, 8, 16, 18}) : 1;
  int64_t* grouped = &input[groups > 1 && random_.Percent(30) ? 0 : 1];
  if (is_narrow) {
    for (int64_t& size : input) size = random_.Between(1, 3) + (spatial == 1 ? 64 : 12 / spatial);
    input[0] = input[1] = 2;
    *grouped = groups > 1 ? groups * random_.Between(1, 4) : random_.Between(16, 24);
  }
  ConvolutionAttrs attrs;
  Dims kernel = {input[1], is_narrow ? random_.Between(1, 4) : AnySize() + random_.Below(2)};
  if (is_plain && random_.Percent(50)) kernel[1] = random_.OneOf({16, 24, 32, 64});
  int64_t growth = 1, gap = random_.OneOf({1, 1, 1, 1, 2, 3});
  for (int64_t d = 0; d < spatial; ++d) {
    WindowDimension window = AnyWindow(input[2 + d]);
    window.reversal = random_.Percent(10);
    if (window.stride == 1 && input[2 + d] <= 8 && random_.Percent(15))
      window.base_dilation = random_.OneOf<int64_t>({2, 4, window.size});
    if (is_plain)
      window = {.size = 3, .padding_low = gap, .padding_high = gap, .window_dilation = gap};
    attrs.window.push_back(window);
    kernel.push_back(window.size);
    growth *= window.base_dilation;
  }
  if (!is_narrow && random_.Percent(is_plain ? 20 : 40)) {
    grouped = &input[random_.Percent(75) ? 1 : 0];
    groups = random_.Percent(50) ? *grouped : random_.Between(1, *grouped);
    while (*grouped % groups != 0) --groups;
  }
  (grouped == &input[1] ? attrs.feature_group_count : attrs.batch_group_count) = groups;
  kernel[0] /= attrs.feature_group_count;
  int64_t taps = Product(Pick(kernel, Complement({1}, rank)));
  int64_t points = Product(input) / input[1] * growth;
  int64_t room = std::min({2 * theme_.max_elements / points, MaxProducts() / points / taps,
                           4 * theme_.max_elements / taps});
  if (!is_narrow)
    kernel[1] = Limited({random_.Percent(50) && groups > 1 ? 1 : kernel[1]}, room / groups)[0];
  kernel[1] *= groups;

  bool features_last = random_.Percent(65), is_scrambled = random_.Percent(25);
  auto places = [&](Dims usual) { return is_scrambled ? random_.Permutation(rank) : usual; };
  Dims image = features_last ? Join({0, rank - 1}, Sequence(1, rank - 1)) : Sequence(0, rank);
  Dims in = places(image), out = places(image);
  Dims weight = places(features_last ? Join({spatial, spatial + 1}, Sequence(0, spatial))
                                     : Join({1, 0}, Sequence(2, rank)));
  Dims space = Sequence(2, rank);
  attrs.labels = {in[0],  in[1],  Pick(in, space), weight[0], weight[1], Pick(weight, space),
                  out[0], out[1], Pick(out, space)};
  ElementType type = x.type() == kPred ? NumberType() : x.type();
  Dims input_dims = Pick(input, InversePermutation(in));
  x = random_.Percent(50) ? Fit(x, type, input_dims) : Fresh(type, input_dims);
  if (spatial < 3) x = PaddedAlong(x, attrs.labels.input_spatial, Scalar(builder_, type, 0));
  Dims kernel_dims = Pick(kernel, InversePermutation(weight));
  Tensor weights = random_.Percent(70) ? Fresh(type, kernel_dims) : Operand(type, kernel_dims);
  return builder_.Op(kConvolution, {x, weights}, attrs, Shape::Array(ProductType(type)));
}

}  // namespace xjitc::random_programs
