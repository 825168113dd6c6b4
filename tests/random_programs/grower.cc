#include "tests/random_programs/grower.h"

#include <algorithm>
#include <numeric>

namespace xjitc::random_programs {

const Grower::WeightedStep Grower::kSteps[] = {
    {&Grower::UnaryStep, 5, 2},
    {&Grower::BinaryStep, 18, 14},
    {&Grower::MathStep, 4, 5},
    {&Grower::CompareStep, 2, 0},
    {&Grower::SelectStep, 4, 2},
    {&Grower::ConvertStep, 4, 1},
    {&Grower::BitcastStep, 1, 0},
    {&Grower::BroadcastStep, 4, 1},
    {&Grower::ReshapeStep, 6, 5},
    {&Grower::TransposeStep, 6, 5},
    {&Grower::ReverseStep, 3, 1},
    {&Grower::SliceStep, 5, 3},
    {&Grower::PadStep, 4, 1},
    {&Grower::ConcatenateStep, 4, 3},
    {&Grower::MoveChainStep, 3, 0},
    {&Grower::DynamicSliceStep, 3, 1},
    {&Grower::UpdateStep, 5, 2},
    {&Grower::MaskedUpdateStep, 2, 1},
    {&Grower::SparseSumStep, 2, 1},
    {&Grower::RowUpdateStep, 2, 1},
    {&Grower::FramesStep, 2, 0},
    {&Grower::RollStep, 1, 0},
    {&Grower::GatherStep, 4, 2},
    {&Grower::ScatterStep, 3, 1},
    {&Grower::RowScatterStep, 1, 0},
    {&Grower::ReduceStep, 7, 6},
    {&Grower::VariadicReduceStep, 2, 1},
    {&Grower::WindowStep, 2, 3},
    {&Grower::CumulativeStep, 2, 1},
    {&Grower::PoolGradientStep, 1, 1},
    {&Grower::SortStep, 2, 0},
    {&Grower::TopKStep, 1, 1},
    {&Grower::NormalizeStep, 3, 9},
    {&Grower::GroupNormStep, 1, 2},
    {&Grower::DotStep, 5, 7},
    {&Grower::DenseLayerStep, 3, 10},
    {&Grower::AttentionStep, 1, 4},
    {&Grower::ConvolutionStep, 4, 7},
    {&Grower::LayoutStep, 2, 0},
    {&Grower::FftStep, 1, 0},
    {&Grower::RandomBitsStep, 1, 0},
    {&Grower::DynamicSizeStep, 2, 3},
    {&Grower::MapStep, 1, 0},
    {&Grower::RaggedDotStep, 1, 0},
    {&Grower::LoopStep, 3, 2},
    {&Grower::ScanStep, 2, 3},
    {&Grower::ConditionalStep, 2, 0},
    {&Grower::CallStep, 1, 0},
    {&Grower::RepeatStep, 2, 0},
    {&Grower::BelowPeakStep, 2, 3},
    {&Grower::MaskConvolutionStep, 1, 1},
    {&Grower::QuantizedLayerStep, 2, 4},
    {&Grower::ManyRowsStep, 3, 8},
};

// A program that leaves most kinds of step out combines the others in more ways: Groce et al.,
// "Swarm Testing" (2012).
Dims Grower::ChooseStepWeights(Random& random, bool is_model) {
  int64_t share = random.OneOf({15, 30, 60, 100});
  Dims weights;
  for (const auto& [step, weight, weight_in_models] : kSteps) {
    int64_t boost = random.Percent(is_model ? 60 : share) ? 4 : step == &Grower::BinaryStep ? 1 : 0;
    weights.push_back(boost * (is_model ? weight_in_models : weight));
  }
  return weights;
}

void Grower::Grow(int64_t steps) {
  const Dims& weights = theme_.step_weights;
  size_t kind = 0;
  for (int64_t i = 0; i < steps; ++i) {
    // Two ops of a kind in a row are what most rewrite rules look for.
    if (i == 0 || random_.Percent(85)) {
      int64_t ticket = random_.Below(std::reduce(weights.begin(), weights.end()));
      for (kind = 0; ticket >= weights[kind]; ++kind) ticket -= weights[kind];
    }
    Tensor value = (this->*kSteps[kind].step)(Recent());
    Keep(random_.Percent(10) ? Mix(value, Shuffled(value)) : value);
  }
}

Tensors Grower::Unused() const {
  std::vector<std::vector<InstId>> users = builder_.computation().Users();
  Tensors unused;
  for (Tensor value : values_) {
    if (users[value.id().index].empty() && value.opcode() != kParameter) unused.push_back(value);
  }
  return unused;
}

Tensors Grower::Results() {
  Tensors results = Unused();
  for (Tensor value : values_) {
    if (random_.Percent(4)) results.insert(results.begin(), value);
  }
  if (results.empty() || random_.Percent(3)) results.push_back(Recent());
  return results;
}

ElementType Grower::NumberType() {
  ElementType type = AnyType();
  return type == kPred || IsComplex(type) || BitWidth(type) < 8 ? kF32 : type;
}

ElementType Grower::FloatType() {
  ElementType type = AnyType();
  return IsFloat(type) && BitWidth(type) >= 16 ? type : kF32;
}

ElementType Grower::IndexType() {
  return random_.Percent(70) ? kS32 : random_.OneOf({kS8, kU8, kS16, kU32, kS64, kU64});
}

Dims Grower::AnyDims(int64_t rank) {
  Dims dims(rank);
  for (int64_t& size : dims) size = AnySize();
  return Limited(dims, theme_.max_elements);
}

int64_t Grower::Volume(Dims dims) {
  std::erase(dims, 0);
  return Product(dims);
}

Dims Grower::Limited(Dims dims, int64_t max_elements) {
  while (Volume(dims) > std::max<int64_t>(max_elements, 1)) {
    int64_t& size = dims[random_.Below(std::ssize(dims))];
    size = random_.Percent(50) ? std::min<int64_t>(size, random_.Between(1, 4)) : (size + 1) / 2;
  }
  return dims;
}

Tensor Grower::Keep(Tensor value) {
  if (std::ranges::count(values_, value.id(), &Tensor::id) == 0) values_.push_back(value);
  return value;
}

// Gives the last of them.
Tensor Grower::KeepAll(Tensor results) {
  if (!results.shape().is_tuple()) return Keep(results);
  Tensors parts = Untuple(results);
  for (Tensor part : parts) {
    if (random_.Percent(80)) Keep(part);
  }
  return parts.back();
}

Tensor Grower::Recent() {
  if (values_.empty() || random_.Percent(6)) {
    ElementType type = AnyType();
    if (!theme_.tall.empty() && random_.Percent(80)) return Fresh(type, theme_.tall);
    Dims dims = AnyDims(theme_.max_rank - random_.OneOf({0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 5}));
    // Much of what the compiler does starts only at some size.
    if (Product(dims) > 0 && !dims.empty() && random_.Percent(40)) {
      dims[random_.Below(std::ssize(dims))] *= CeilDiv(theme_.max_elements / 2, Product(dims));
    }
    return Fresh(type, dims);
  }
  Tensor value = random_.Percent(65) ? values_.back() : random_.OneOf(values_);
  // Programs would otherwise dwindle to scalars, and stay there.
  if (value.shape().element_count() > 2 || random_.Percent(40)) return value;
  return Fit(value, value.type(), AnyDims(random_.Between(1, 3)));
}

Tensor Grower::Fresh(ElementType type, const Dims& dims) {
  Shape shape = Shape::Array(type, dims);
  if (depth_ == 0 && random_.Percent(80)) return Keep(builder_.Parameter(shape));
  if (shape.element_count() <= 5000 && random_.Percent(75)) {
    return Constant(builder_, random_.Array(shape));
  }
  if (dims.empty() || type == kPred || IsComplex(type) || random_.Percent(20)) {
    return Broadcast(Constant(builder_, random_.Array(Shape::Array(type))), dims);
  }
  if (random_.Percent(50)) return Iota(builder_, type, dims, random_.Below(std::ssize(dims)));
  Tensor count = Reshape(Iota(builder_, kS32, {shape.element_count()}, 0), dims);
  return Convert(count % random_.Between(5, 13) - 3, type);
}

Tensor Grower::Operand(ElementType type, const Dims& dims) {
  Tensors fitting;
  std::ranges::copy_if(values_, std::back_inserter(fitting),
                       [&](Tensor value) { return value.dims() == dims; });
  if (!fitting.empty() && random_.Percent(50)) return Convert(random_.OneOf(fitting), type);
  if (!dims.empty() && random_.Percent(25)) {
    Dims kept = random_.Subset(std::ssize(dims), random_.Below(std::ssize(dims)));
    return Broadcast(Operand(type, Pick(dims, kept)), dims, kept);
  }
  if (values_.empty() || random_.Percent(depth_ == 0 ? 65 : 40)) return Fresh(type, dims);
  return Fit(random_.OneOf(values_), type, dims);
}

// The elements of `x`, cut or repeated to fill the shape.
Tensor Grower::Fit(Tensor x, ElementType type, const Dims& dims) {
  int64_t have = x.shape().element_count(), want = Product(dims);
  if (have == 0) return Fresh(type, dims);
  x = Convert(x, type);
  // An array of a few values over and over would hide a wrong index.
  if (8 * have < want && random_.Percent(60)) return Mix(Fit(x, type, dims), Fresh(type, dims));
  if (x.rank() == std::ssize(dims) && random_.Percent(70)) {
    for (int64_t d = 0; d < x.rank(); ++d) {
      if (x.dim(d) <= dims[d]) continue;
      int64_t start = random_.Between(0, x.dim(d) - dims[d]);
      x = SliceInDim(x, d, start, start + dims[d]);
    }
    std::vector<PadDimension> padding;
    for (int64_t d = 0; d < x.rank(); ++d) {
      int64_t low = random_.Between(0, dims[d] - x.dim(d));
      padding.push_back({low, dims[d] - x.dim(d) - low});
    }
    return Pad(x, Fresh(type, {}), padding);
  }
  if (have < want) {
    x = Broadcast(x, Join({CeilDiv(want, have)}, x.dims()), Sequence(1, x.rank() + 1));
    have = x.shape().element_count();
  }
  if (have == want) return Reshape(x, dims);
  int64_t start = random_.Between(0, have - want);
  return Reshape(SliceInDim(Reshape(x, {have}), 0, start, start + want), dims);
}

// `x`, or failing that something made from it, with elements and at least `min_rank` dimensions.
Tensor Grower::WithRank(Tensor x, int64_t min_rank) {
  if (x.rank() >= min_rank && x.shape().element_count() > 0) return x;
  Dims dims = AnyDims(min_rank + random_.Between(0, 1));
  std::ranges::replace(dims, 0, 1);
  return Fit(x, x.type(), Limited(dims, theme_.max_elements));
}

// Indices that mostly lie in [0, limit].
Tensor Grower::Index(ElementType type, const Dims& dims, int64_t limit) {
  if (random_.Percent(25)) {
    Literal values(Shape::Array(type, dims));
    int64_t first = random_.Between(0, limit), step = random_.OneOf({0, 0, 1, 1, -1, 2});
    if (step != 0 && random_.Percent(70)) first = step > 0 ? 0 : limit;
    for (int64_t i = 0; i < Product(dims); ++i) {
      values.SetInteger(
          i, step != 0 && !dims.empty() ? first + i * step : random_.Between(-1, limit + 1));
    }
    return Constant(builder_, values);
  }
  Tensor index = Operand(type, dims);
  if (random_.Percent(50)) return index;
  if (limit > 20) index = index * random_.Between(1, limit / 8);
  return random_.Percent(50) ? index % (limit + 1) : Min(Max(index, 0), limit);
}

}  // namespace xjitc::random_programs
