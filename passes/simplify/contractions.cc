// Folds transposes, broadcasts and padding into dots and convolutions.

#include <algorithm>

#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// A dot that sums one term is a product. The sum starts from +0, so it is never -0.
std::optional<Tensor> DotToProduct(Tensor op) {
  Factors factors = FactorsOf(op);
  if (Product(Pick(op.operand(0).dims(), factors[0].contracting)) != 1) return std::nullopt;
  Tensors spread;
  for (int side : {0, 1}) {
    const Factor& factor = factors[side];
    Dims order = Join(factor.batch, factor.Free());
    Tensor x = Transpose(Convert(factor.value, op.type()), Join(order, factor.contracting));
    int64_t first = FirstFree(factors, side);
    Dims dimensions = Join(Sequence(0, std::ssize(factor.batch)),
                           Sequence(first, first + std::ssize(factor.Free())));
    spread.push_back(Broadcast(Reshape(x, Pick(op.dims(), dimensions)), op.dims(), dimensions));
  }
  return spread[0] * spread[1] + 0;
}

// dot(transpose(x), y) => dot(x, y), if the free dimensions keep their order.
std::optional<Tensor> FoldOperandTranspose(Tensor op) {
  Factors factors = FactorsOf(op);
  for (Factor& factor : factors) {
    if (factor.value.opcode() != kTranspose) continue;
    const Dims& permutation = DimensionsOf(factor.value);
    if (!std::ranges::is_sorted(Pick(permutation, factor.Free()))) continue;
    factor = {factor.value.operand(0), Pick(permutation, factor.batch),
              Pick(permutation, factor.contracting)};
    return DotLike(op, factors);
  }
  return std::nullopt;
}

// transpose(dot(x, y)) => transpose(dot(y, x)), if that leaves the transpose nothing to do, or only
// whole rows to move.
std::optional<Tensor> FoldResultTranspose(Tensor op) {
  Tensor dot = op.operand(0);
  if (dot.opcode() != kDot || !HasOneUse(dot) || op.rank() == 0) return std::nullopt;
  const std::vector<Precision>& precision = dot.attrs<DotAttrs>().operand_precision;
  if (!precision.empty() && precision.front() != precision.back()) return std::nullopt;
  Factors factors = FactorsOf(dot);
  Dims swapped = Sequence(0, op.rank());
  std::rotate(swapped.begin() + FirstFree(factors, 0), swapped.begin() + FirstFree(factors, 1),
              swapped.end());
  const Dims& permutation = DimensionsOf(op);
  if (permutation.back() != swapped.back() || permutation.back() == op.rank() - 1)
    return std::nullopt;
  Dims rest;
  for (int64_t d : permutation) rest.push_back(IndexOf(swapped, d));
  return Transpose(DotLike(dot, {factors[1], factors[0]}), rest);
}

// Whether `factor` is a broadcast that only repeats itself along dimension `d`.
bool Repeats(const Factor& factor, int64_t d) {
  Tensor x = factor.value;
  return x.opcode() == kBroadcast && x.dim(d) > 1 && !Contains(DimensionsOf(x), d);
}

// Drops such a dimension, which must be a free one.
void DropRepetition(Factor& factor, int64_t d) {
  Tensor x = factor.value;
  factor.value = Reshape(SliceInDim(x, d, 0, 1), Pick(x.dims(), Complement({d}, x.rank())));
  for (int64_t& other : factor.batch) other -= other > d ? 1 : 0;
  for (int64_t& other : factor.contracting) other -= other > d ? 1 : 0;
}

// dot(broadcast(x), y) => broadcast(dot(x, y)), along a free dimension that is only repeated.
std::optional<Tensor> MultiplyBeforeBroadcast(Tensor op) {
  Factors factors = FactorsOf(op);
  for (int side : {0, 1}) {
    Dims free = factors[side].Free();
    for (int64_t d : free) {
      if (!Repeats(factors[side], d)) continue;
      Dims kept = Complement({FirstFree(factors, side) + IndexOf(free, d)}, op.rank());
      DropRepetition(factors[side], d);
      return Broadcast(DotLike(op, factors), op.dims(), kept);
    }
  }
  return std::nullopt;
}

// A batch of products that all have one factor in common is one larger product.
std::optional<Tensor> ShareRepeatedFactor(Tensor op) {
  Factors factors = FactorsOf(op);
  for (int side : {0, 1}) {
    Factor &shared = factors[side], &other = factors[1 - side];
    for (int64_t i = 0; i < std::ssize(shared.batch); ++i) {
      int64_t d = shared.batch[i], other_d = other.batch[i];
      if (!Repeats(shared, d)) continue;
      for (Factor& factor : factors) factor.batch.erase(factor.batch.begin() + i);
      DropRepetition(shared, d);
      int64_t landed = FirstFree(factors, 1 - side) + IndexOf(other.Free(), other_d);
      Dims order = Complement({landed}, op.rank());
      order.insert(order.begin() + i, landed);
      return Transpose(DotLike(op, factors), order);
    }
  }
  return std::nullopt;
}

// convolution(pad(x, 0), w) => convolution(x, w), with padding of its own.
std::optional<Tensor> FoldPadIntoConvolution(Tensor op) {
  Tensor padded = op.operand(0);
  if (padded.opcode() != kPad || !IsNumber(padded.operand(1), 0)) return std::nullopt;
  ConvolutionAttrs attrs = op.attrs<ConvolutionAttrs>();
  const std::vector<PadDimension>& padding = padded.attrs<PadAttrs>().padding;
  if (padding[attrs.labels.input_batch] != PadDimension{} ||
      padding[attrs.labels.input_feature] != PadDimension{}) {
    return std::nullopt;
  }
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    if (!AbsorbPadding(attrs.window[i], padding[attrs.labels.input_spatial[i]]))
      return std::nullopt;
  }
  return Reissue(op.builder(), op.instruction(), {padded.operand(0), op.operand(1)}, attrs,
                 op.shape());
}

// Taps that meet only padding go, as all but the middle one of a 3x3 filter do on a single pixel,
// or where its dilation is wider than the image.
std::optional<Tensor> DropIdleTaps(Tensor op) {
  ConvolutionAttrs attrs = op.attrs<ConvolutionAttrs>();
  Tensor filter = op.operand(1);
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    WindowDimension& window = attrs.window[i];
    int64_t last_input =
        (op.operand(0).dim(attrs.labels.input_spatial[i]) - 1) * window.base_dilation;
    int64_t last_start = (op.dim(attrs.labels.output_spatial[i]) - 1) * window.stride;
    int64_t step = window.window_dilation;
    int64_t first = std::max<int64_t>(CeilDiv(window.padding_low - last_start, step), 0);
    int64_t end = std::min(FloorDiv(window.padding_low + last_input, step) + 1, window.size);
    if (first >= end) continue;
    int64_t start = window.reversal ? window.size - end : first;
    filter = SliceInDim(filter, attrs.labels.kernel_spatial[i], start, start + end - first);
    window.padding_low -= first * step;
    window.padding_high -= (window.size - end) * step;
    window.size = end - first;
  }
  if (Same(filter, op.operand(1))) return std::nullopt;
  return Reissue(op.builder(), op.instruction(), {op.operand(0), filter}, attrs, op.shape());
}

}  // namespace

std::optional<Tensor> SimplifyContractions(Tensor op) {
  switch (op.opcode()) {
    case kDot:
      return FirstOf(op, DotToProduct, FoldOperandTranspose, MultiplyBeforeBroadcast,
                     ShareRepeatedFactor);
    case kTranspose:
      return FoldResultTranspose(op);
    case kConvolution:
      return FirstOf(op, FoldPadIntoConvolution, DropIdleTaps);
    default:
      return std::nullopt;
  }
}

}  // namespace xjitc
