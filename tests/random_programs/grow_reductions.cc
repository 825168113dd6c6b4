// Steps that combine elements along dimensions or in windows, and those that sort them. Reducers
// are associative and start from their identity, so that HLO defines the result.

#include <algorithm>

#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {
namespace {

Tensor Ordered(Tensor x) { return IsComplex(x.type()) ? Unary(kReal, x) : x; }

// (value, index) pairs => the pair with the better value, or of equals the first. NaN is best.
// As JAX writes it, the left of two NaNs wins. With `nans_tie`, the one of lower index does.
ComputationId ArgBest(Module& module, Direction better, ElementType type, bool nans_tie) {
  Builder builder(module, "arg_best");
  Tensor a = builder.Parameter(Shape::Array(type)), i = builder.Parameter(Shape::Array(kS32));
  Tensor b = builder.Parameter(Shape::Array(type)), j = builder.Parameter(Shape::Array(kS32));
  Tensor a_wins = Compare(better, a, b);
  Tensor is_tie = Eq(a, b);
  if (IsFloat(type)) a_wins = a_wins | (nans_tie ? Ne(a, a) & Eq(b, b) : Ne(a, a));
  if (nans_tie) is_tie = is_tie | (Ne(a, a) & Ne(b, b));
  Tensor i_wins = a_wins | (is_tie & (i < j));
  return builder.Finish(MakeTuple(builder, {Select(a_wins, a, b), Select(i_wins, i, j)}));
}

// Two reductions side by side.
ComputationId Both(Module& module, Opcode first, Tensor x, Opcode second, Tensor y) {
  Builder builder(module, "both");
  Tensors p;
  for (Tensor like : {x, y, x, y}) p.push_back(builder.Parameter(Shape::Array(like.type())));
  return builder.Finish(
      MakeTuple(builder, {Binary(first, p[0], p[2]), Binary(second, p[1], p[3])}));
}

// Orders by the first `key_count` arrays, in turn.
ComputationId Comparator(Module& module, const Tensors& arrays, int64_t key_count,
                         Direction direction) {
  Builder builder(module, "precedes");
  Tensors p;
  for (Tensor array : arrays) {
    for (int i = 0; i < 2; ++i) p.push_back(builder.Parameter(Shape::Array(array.type())));
  }
  Tensor precedes;
  for (int64_t key = key_count - 1; key >= 0; --key) {
    Tensor a = p[2 * key], b = p[2 * key + 1];
    CompareType type = IsFloat(a.type()) ? CompareType::kTotalOrder : CompareType::kDefault;
    Tensor by_key = Compare(direction, a, b, type);
    precedes =
        precedes.valid() ? by_key | (Compare(Direction::kEq, a, b, type) & precedes) : by_key;
  }
  return builder.Finish(precedes);
}

}  // namespace

// Products of floats are left out, since when they overflow depends on their order.
Opcode Grower::AnyCombiner(ElementType type) {
  if (type == kPred) return random_.OneOf({kAnd, kOr, kXor});
  if (IsFloat(type) && BitWidth(type) < 16) return random_.OneOf({kMaximum, kMinimum});
  if (IsComplex(type) || random_.Percent(55)) return kAdd;
  if (IsFloat(type) || random_.Percent(60)) return random_.OneOf({kMaximum, kMinimum});
  return random_.OneOf({kMultiply, kAnd, kOr, kXor});
}

Tensor Grower::Identity(Opcode combiner, ElementType type) {
  if (combiner == kAdd) return Scalar(builder_, type, 0);
  return Constant(builder_, CombinerIdentity(combiner, type));
}

Tensor Grower::ReduceStep(Tensor x) {
  if (x.rank() == 0) x = WithRank(x, 1);
  Dims dimensions =
      random_.Subset(x.rank(), random_.Percent(60) ? 1 : random_.Between(0, x.rank()));
  Opcode combiner = AnyCombiner(x.type());
  bool is_idempotent = combiner == kMaximum || combiner == kMinimum;
  Tensor initial =
      is_idempotent && random_.Percent(20) ? Operand(x.type(), {}) : Identity(combiner, x.type());
  ReduceAttrs attrs = {dimensions, Combiner(builder_.module(), combiner, x.type())};
  return builder_.Op(kReduce, {x, initial}, attrs);
}

Tensor Grower::VariadicReduceStep(Tensor x) {
  x = Ordered(WithRank(x, 1));
  int64_t along = AnyDimension(x);
  Module& module = builder_.module();
  if (random_.Percent(60)) {
    bool is_maximum = random_.Percent(60);
    bool nans_tie = IsFloat(x.type()) && random_.Percent(40);
    ComputationId reducer =
        ArgBest(module, is_maximum ? Direction::kGt : Direction::kLt, x.type(), nans_tie);
    Tensors operands = {x, Iota(builder_, kS32, x.dims(), along),
                        Identity(is_maximum ? kMaximum : kMinimum, x.type()),
                        Scalar(builder_, kS32, 0)};
    return KeepAll(builder_.Op(kReduce, operands, ReduceAttrs{{along}, reducer}));
  }
  Tensor y = Operand(AnyType(), x.dims());
  Opcode first = AnyCombiner(x.type()), second = AnyCombiner(y.type());
  Tensors operands = {x, y, Identity(first, x.type()), Identity(second, y.type())};
  ComputationId reducer = Both(module, first, x, second, y);
  if (random_.Percent(70))
    return KeepAll(builder_.Op(kReduce, operands, ReduceAttrs{{along}, reducer}));
  return KeepAll(
      builder_.Op(kReduceWindow, operands, ReduceWindowAttrs{PoolingWindow(x.dims()), reducer}));
}

WindowDimension Grower::AnyWindow(int64_t size) {
  WindowDimension window = {
      .size = std::min<int64_t>(random_.OneOf({1, 2, 2, 3, 3, 3, 4, 5, 7}), size + 1)};
  if (random_.Percent(40)) window.stride = random_.OneOf<int64_t>({2, 2, 3, window.size});
  if (random_.Percent(12)) window.base_dilation = random_.Between(2, 3);
  if (random_.Percent(15)) window.window_dilation = random_.Between(2, 3);
  int64_t reach = (window.size - 1) * window.window_dilation;
  if (random_.Percent(50) || reach >= size) {
    window.padding_low = reach / 2;
    window.padding_high = reach - reach / 2;
  } else if (random_.Percent(40)) {
    window.padding_low = random_.Between(size > 4 ? -2 : 0, 4);
    window.padding_high = random_.Between(size > 4 ? -2 : 0, 4);
  }
  return window;
}

// Sometimes pads `x`, in a way that a window's own padding could stand in for.
Tensor Grower::PaddedAlong(Tensor x, const Dims& dimensions, Tensor value) {
  if (random_.Percent(80)) return x;
  std::vector<PadDimension> padding(x.rank());
  for (int64_t d : dimensions) {
    padding[d] = {random_.Between(0, 2), random_.Between(-1, 2), random_.Percent(15)};
    if (x.dim(d) == 1) padding[d].high = 1;
  }
  return Pad(x, value, padding);
}

Window Grower::PoolingWindow(const Dims& dims) {
  int64_t rank = std::ssize(dims);
  Window window(rank);
  for (int64_t d : random_.Subset(rank, random_.Between(1, std::min<int64_t>(rank, 2)))) {
    window[d] = AnyWindow(dims[d]);
    if (!Fits(Join(dims, {9}))) window[d].base_dilation = 1;
  }
  return window;
}

Tensor Grower::WindowStep(Tensor x) {
  x = WithRank(x, 1);
  Opcode combiner = AnyCombiner(x.type());
  Tensor initial = Identity(combiner, x.type());
  x = PaddedAlong(x, {AnyDimension(x)}, initial);
  ReduceWindowAttrs attrs = {PoolingWindow(x.dims()),
                             Combiner(builder_.module(), combiner, x.type())};
  return builder_.Op(kReduceWindow, {x, initial}, attrs);
}

// As JAX writes `cumsum` and its kin.
Tensor Grower::CumulativeStep(Tensor x) {
  x = WithRank(x, 1);
  int64_t along = AnyDimension(x), length = x.dim(along);
  if (length * x.shape().element_count() > MaxProducts() / 2) return x;
  Window window(x.rank());
  window[along].size = length;
  (random_.Percent(70) ? window[along].padding_low : window[along].padding_high) = length - 1;
  Opcode combiner = AnyCombiner(x.type());
  ReduceWindowAttrs attrs = {window, Combiner(builder_.module(), combiner, x.type())};
  return builder_.Op(kReduceWindow, {x, Identity(combiner, x.type())}, attrs);
}

// The gradient of max pooling. Its operand goes through integers, so that it has no NaN.
Tensor Grower::PoolGradientStep(Tensor x) {
  ElementType type = random_.Percent(70) ? FloatType() : kS32;
  x = Convert(Convert(Ordered(WithRank(x, 1)), kS16), type);
  Module& module = builder_.module();
  Window window = PoolingWindow(x.dims());
  for (WindowDimension& dimension : window) dimension.base_dilation = dimension.window_dilation = 1;
  Tensor pooled = builder_.Op(kReduceWindow, {x, Identity(kMaximum, type)},
                              ReduceWindowAttrs{window, Combiner(module, kMaximum, type)});
  SelectAndScatterAttrs attrs = {window, Comparator(module, {x}, 1, Direction::kGe),
                                 Combiner(module, kAdd, type)};
  return builder_.Op(kSelectAndScatter, {x, Like(pooled), Identity(kAdd, type)}, attrs);
}

Tensor Grower::SortStep(Tensor x) {
  x = Ordered(WithRank(x, 1));
  int64_t along = random_.Percent(60) ? x.rank() - 1 : AnyDimension(x);
  Tensors arrays = {x};
  for (int64_t i = random_.OneOf({0, 0, 1, 1, 2}); i > 0; --i) {
    arrays.push_back(random_.Percent(50) ? Iota(builder_, kS32, x.dims(), along)
                                         : Ordered(Operand(AnyType(), x.dims())));
  }
  int64_t key_count = random_.Percent(70) ? 1 : random_.Between(1, std::ssize(arrays));
  Direction direction = random_.Percent(70) ? Direction::kLt : Direction::kGt;
  SortAttrs attrs = {{along},
                     key_count < std::ssize(arrays) || random_.Percent(50),
                     Comparator(builder_.module(), arrays, key_count, direction)};
  return KeepAll(builder_.Op(kSort, arrays, attrs));
}

Tensor Grower::TopKStep(Tensor x) {
  x = Ordered(WithRank(x, 1));
  if (x.type() == kPred) return x;
  int64_t k = random_.Between(1, random_.Percent(70) ? std::min<int64_t>(x.dim(-1), 8) : x.dim(-1));
  return KeepAll(builder_.Op(kTopK, {x}, TopKAttrs{k, random_.Percent(75)}));
}

// Reductions whose results go back into their rows: softmax, layer norm, or the like in any type.
// The largest of v - max(v) is exactly 0, unless one use of v has other bits than the other.
Tensor Grower::BelowPeakStep(Tensor x) {
  x = Convert(WithRank(x, 1), FloatType());
  Tensor factor = random_.Percent(60) ? FullLike(x, random_.OneOf({0.3, -1.7, 1e4 / 3})) : Like(x);
  Tensor value = x * factor;
  if (random_.Percent(40)) value = value + Like(x);
  if (random_.Percent(20)) value = TransposeStep(value);
  int64_t along = AnyDimension(value);
  Tensor peak = Reduce(kMaximum, value, {along});
  Tensor below = value - Broadcast(peak, value.dims(), Complement({along}, value.rank()));
  return random_.Percent(50) ? below : Reduce(kMaximum, below, {along});
}

Tensor Grower::NormalizeStep(Tensor x) {
  x = WithRank(x, 1);
  Dims along = random_.Percent(70) ? Dims{x.rank() - 1}
                                   : random_.Subset(x.rank(), random_.Between(1, x.rank()));
  auto spread = [&](Opcode combiner, Tensor y) {
    Tensor total = Reduce(combiner, y, along);
    if (random_.Percent(10)) Keep(total);
    return Broadcast(total, y.dims(), Complement(along, y.rank()));
  };
  if (random_.Percent(50)) {
    x = Convert(x, NumberType());
    for (int64_t i = random_.Between(1, 3); i > 0; --i) {
      Tensor y = random_.Percent(50) ? x : Keep(BinaryStep(x));
      x = x - spread(AnyCombiner(x.type()), y);
    }
    return x;
  }
  x = Convert(x, FloatType());
  if (random_.Percent(50)) {
    Tensor weights = Exp(x - spread(kMaximum, x));
    return weights / spread(kAdd, weights);
  }
  double count = static_cast<double>(Product(Pick(x.dims(), along)));
  Tensor centered = x - spread(kAdd, x) / count;
  return centered * Unary(kRsqrt, spread(kAdd, centered * centered) / count + 0.25);
}

Tensor Grower::GroupNormStep(Tensor x) {
  Dims dims = {random_.Between(1, 2), random_.Between(30, 40), random_.Between(2, 9),
               random_.Between(2, 10)};
  if (!Fits(dims)) return x;
  x = Fit(x, NumberType(), dims);
  for (int64_t i = random_.Between(1, 2); i > 0; --i) {
    Tensor totals = Reduce(AnyCombiner(x.type()), x, {1, 3});
    x = x - Broadcast(random_.Percent(50) ? totals : totals * totals, dims, {0, 2});
  }
  return x;
}

}  // namespace xjitc::random_programs
