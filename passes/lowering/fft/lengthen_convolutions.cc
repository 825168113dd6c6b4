#include "passes/lowering/fft/lengthen_convolutions.h"

#include <algorithm>

#include "ir/hlo/float_format.h"
#include "ir/kernel/butterfly.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxQuickPrime = 7;
constexpr int kMaxViews = 4;

// The least length from `n` on with many twos, and no other primes but a few threes and fives.
int64_t QuickLength(int64_t n) {
  if (n == 1 || PrimeFactors(n).back() <= kMaxQuickPrime) return n;
  int64_t best = INT64_MAX;
  for (int64_t odd : {1, 3, 5, 9, 15, 25, 45})
    best = std::min(best, odd * CeilPowerOfTwo(std::max<int64_t>(CeilDiv(n, odd), 2)));
  return best;
}

bool IsZero(Tensor scalar) {
  if (IsFloat(scalar.type()) && !FormatOf(scalar.type()).has_zero()) return false;
  if (scalar.opcode() == kConvert) return IsZero(scalar.operand(0));
  return scalar.opcode() == kConstant &&
         std::ranges::all_of(scalar.attrs<ConstantAttrs>().literal.bytes(),
                             [](std::byte byte) { return byte == std::byte{0}; });
}

// `x` without the zeros that a `pad` put at its ends.
Tensor Unpadded(Tensor x) {
  auto only_appends = [](const PadDimension& d) {
    return d.low == 0 && d.interior == 0 && d.high >= 0;
  };
  bool appends_zeros = x.opcode() == kPad && IsZero(x.operand(1)) &&
                       std::ranges::all_of(x.attrs<PadAttrs>().padding, only_appends);
  return appends_zeros ? x.operand(0) : x;
}

// `dims`, with the last `rank` of `like`.
Dims EndingAs(Dims dims, Tensor like, int64_t rank) {
  std::copy(like.dims().end() - rank, like.dims().end(), dims.end() - rank);
  return dims;
}

// Whether `view` only changes the batch of its operand, which is all but the last `rank`
// dimensions.
bool ChangesOnlyBatch(Tensor view, int64_t rank) {
  if (view.opcode() != kReshape && view.opcode() != kBroadcast) return false;
  if (std::min(view.rank(), view.operand(0).rank()) < rank) return false;
  if (view.opcode() == kReshape) return EndingAs(view.dims(), view.operand(0), rank) == view.dims();
  const Dims& kept = view.attrs<DimensionsAttrs>().dimensions;
  return std::ranges::equal(std::span(kept).last(rank), Sequence(view.rank() - rank, view.rank()));
}

// The signal of which `factor` is the `transform`, but for such views.
std::optional<Tensor> SignalOf(Tensor factor, const FftAttrs& transform) {
  int64_t rank = std::ssize(transform.fft_length);
  for (int views = 0; views < kMaxViews && ChangesOnlyBatch(factor, rank); ++views)
    factor = factor.operand(0);
  if (factor.opcode() != kFft || factor.attrs<FftAttrs>() != transform) return std::nullopt;
  Tensor signal = Unpadded(factor.operand(0));
  bool keeps_batch = EndingAs(factor.dims(), signal, rank) == signal.dims();
  return keeps_batch ? std::optional(signal) : std::nullopt;
}

// `factor` again, with `spectrum` in place of the transform under its views.
Tensor WithSpectrum(Tensor factor, Tensor spectrum, int64_t rank) {
  if (factor.opcode() == kFft) return spectrum;
  Tensor x = WithSpectrum(factor.operand(0), spectrum, rank);
  Dims dims = EndingAs(factor.dims(), x, rank);
  return factor.opcode() == kReshape
             ? Reshape(x, dims)
             : Broadcast(x, dims, factor.attrs<DimensionsAttrs>().dimensions);
}

}  // namespace

std::optional<Tensor> LengthenConvolution(Tensor fft) {
  auto [type, lengths] = fft.attrs<FftAttrs>();
  Tensor product = Unpadded(fft.operand(0));
  if ((type != FftType::kIrfft && type != FftType::kIfft) || product.opcode() != kMultiply ||
      product.dims() != fft.operand(0).dims()) {
    return std::nullopt;
  }
  FftType forward = type == FftType::kIrfft ? FftType::kRfft : FftType::kFft;
  int64_t rank = std::ssize(lengths);
  Tensors factors = product.operands();
  Tensors signals;
  for (Tensor factor : factors) {
    std::optional<Tensor> signal = SignalOf(factor, {forward, lengths});
    if (!signal) return std::nullopt;
    signals.push_back(*signal);
  }
  Dims longer = lengths;
  for (int64_t d = -rank; d < 0; ++d) {
    int64_t& length = longer[rank + d];
    if (signals[0].dim(d) + signals[1].dim(d) - 1 <= length) length = QuickLength(length);
  }
  if (longer == lengths) return std::nullopt;

  Builder& builder = fft.builder();
  for (size_t i = 0; i < factors.size(); ++i) {
    Tensor x = signals[i];
    for (int64_t d = -rank; d < 0; ++d)
      x = PadInDim(x, 0, x.rank() + d, {0, longer[rank + d] - x.dim(d)});
    factors[i] = WithSpectrum(factors[i], builder.Op(kFft, {x}, FftAttrs{forward, longer}), rank);
  }
  Tensor result = builder.Op(kFft, {factors[0] * factors[1]}, FftAttrs{type, longer});
  for (int64_t d = -rank; d < 0; ++d)
    result = SliceInDim(result, result.rank() + d, 0, lengths[rank + d]);
  return result;
}

}  // namespace xjitc
