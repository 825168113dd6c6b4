// Steps that add an op outside the core, which lowering must take apart, or a Fourier transform.

#include <algorithm>

#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {

// Stores `x` in one order of its dimensions, and reads the bytes in another, as XLA's own passes
// do.
Tensor Grower::LayoutStep(Tensor x) {
  if (x.rank() == 0) return x;
  Shape stored = Shape::Array(x.type(), x.dims());
  stored.layout = random_.Permutation(x.rank());
  x = builder_.Add({.opcode = kCopy, .shape = stored, .operands = {x.id()}, .name = "stored"});
  Shape read =
      Shape::Array(x.type(), (random_.Percent(50) ? ReshapeStep(x) : TransposeStep(x)).dims());
  if (random_.Percent(50)) read.layout = random_.Permutation(read.rank());
  return builder_.Add({.opcode = kBitcast, .shape = read, .operands = {x.id()}, .name = "read"});
}

Tensor Grower::FftStep(Tensor x) {
  x = WithRank(x, 1);
  ElementType real = RealType(x.type()) == kF64 ? kF64 : kF32;
  int64_t count = random_.Percent(70) ? 1 : random_.Between(1, std::min<int64_t>(x.rank(), 3));
  FftAttrs attrs = {static_cast<FftType>(random_.Below(4)),
                    {x.dims().end() - count, x.dims().end()}};
  if (std::ranges::max(attrs.fft_length) * x.shape().element_count() > MaxProducts()) return x;
  // Small integers, since how an infinity spreads depends on the algorithm.
  auto tame = [&](Tensor y) { return Convert(Convert(y, kS8), real); };
  x = tame(x);
  if (attrs.fft_type == FftType::kIrfft) {
    x = builder_.Op(kFft, {x}, FftAttrs{FftType::kRfft, attrs.fft_length});
    x = x * Convert(tame(Operand(real, {})), x.type());
  } else if (attrs.fft_type != FftType::kRfft) {
    x = builder_.Op(kMakeComplex, {x, tame(Like(x))});
  }
  return builder_.Op(kFft, {x}, attrs);
}

Tensor Grower::RandomBitsStep(Tensor x) {
  Tensor state = Fit(x, kU64, {random_.Between(2, 3)});
  Shape bits = Shape::Array(random_.OneOf({kU8, kU16, kU32, kU32, kU64}), x.dims());
  RngBitGeneratorAttrs attrs = {static_cast<RngAlgorithm>(random_.Below(3))};
  return KeepAll(
      builder_.Op(kRngBitGenerator, {state}, attrs, Shape::Tuple({state.shape(), bits})));
}

// A function of scalars, with a loop in it or without.
Tensor Grower::MapStep(Tensor x) {
  if (x.shape().element_count() > 3000) return x;
  x = Convert(x, random_.OneOf({kS32, kU8, kS64}));
  Builder function(builder_.module(), "function");
  Tensors scalars = {function.Parameter(Shape::Array(x.type())),
                     function.Parameter(Shape::Array(x.type()))};
  Tensor value = scalars[0] * 3 - scalars[1];
  if (random_.Percent(40)) {
    value = While(
        {value & 7, value}, [](const Tensors& s) { return s[0] > 0; },
        [](const Tensors& s) { return Tensors{s[0] - 1, s[1] * 5 + 1}; })[1];
  }
  return builder_.Op(kMap, {x, Like(x)},
                     ReduceAttrs{Sequence(0, x.rank()), function.Finish(value)});
}

Tensor Grower::RaggedDotStep(Tensor x) {
  Dims sizes = Limited({AnySize() + 1, AnySize() + 1, AnySize() + 1}, 10 * theme_.max_elements);
  int64_t groups = random_.Between(1, 4);
  bool cuts_rows = random_.Percent(60);
  ElementType type = random_.OneOf({kF32, kS32});
  auto tame = [&](Tensor y) { return Convert(Convert(y, kS8), type); };
  x = tame(Fit(x, type, {sizes[0], sizes[1]}));
  Tensor y = tame(Operand(type, Join(cuts_rows ? Dims{groups} : Dims{}, {sizes[1], sizes[2]})));
  int64_t most = sizes[cuts_rows ? 0 : 1] / groups;
  Tensor runs = Min(Max(Index(kS32, {groups}, most), 0), most);
  RaggedDotAttrs attrs = {{.lhs_contracting_dims = {1}, .rhs_contracting_dims = {cuts_rows}},
                          {!cuts_rows},
                          cuts_rows ? Dims{0} : Dims{}};
  return builder_.Op(kRaggedDot, {x, y, runs}, attrs, Shape::Array(type));
}

}  // namespace xjitc::random_programs
