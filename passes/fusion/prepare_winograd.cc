#include "passes/fusion/prepare_winograd.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/scheduling/cpu/winograd.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinPixels = 128;
constexpr int64_t kMaxPlanes = 3;
// Of the outputs that whole patches would compute, to those that are wanted.
constexpr double kMaxOverhang = 1.4;

// Whether all but the window of `op`, which has `rank` dimensions, suits the method. Its features
// are counted in `unit`s, to leave room for what the rewrite costs.
bool SuitsWinograd(Tensor op, int64_t rank, int64_t unit) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& at = attrs.labels;
  int64_t last = rank + 1;
  if (op.type() != kF32 || attrs.feature_group_count * attrs.batch_group_count > 1 ||
      at.input_spatial != Sequence(1, last) || at.output_spatial != at.input_spatial ||
      at.input_feature != last || at.output_feature != last || !AllowsWinograd(attrs)) {
    return false;
  }
  int64_t inputs = op.operand(0).dim(last), outputs = op.dim(last);
  return inputs % 8 == 0 && outputs % 8 == 0 && RepaysWinograd(inputs / unit, outputs / unit) &&
         ElementCount(op) >= kMinPixels * outputs;
}

bool IsThreeTaps(const WindowDimension& window) {
  return window == WindowDimension{.size = 3, .window_dilation = window.window_dilation};
}

}  // namespace

std::optional<Tensor> SumOverPlanes(Tensor op) {
  if (!SuitsWinograd(op, 3, /*unit=*/1)) return std::nullopt;
  auto attrs = op.attrs<ConvolutionAttrs>();
  WindowDimension depth = std::exchange(attrs.window[0], {.size = 1});
  constexpr WindowDimension kPlain = {.size = 3};
  if (depth.size == 1 || depth.size > kMaxPlanes || attrs.window[1] != kPlain ||
      attrs.window[2] != kPlain) {
    return std::nullopt;
  }
  Tensor input = Stored(op.operand(0));
  Tensor sum;
  for (int64_t place = 0; place < depth.size; ++place) {
    int64_t tap = depth.reversal ? depth.size - 1 - place : place;
    int64_t first = place * depth.window_dilation;
    Tensors operands = {
        SliceInDim(input, 1, first, first + (op.dim(1) - 1) * depth.stride + 1, depth.stride),
        SliceInDim(op.operand(1), attrs.labels.kernel_spatial[0], tap, tap + 1)};
    Tensor part = Reissue(op.builder(), op.instruction(), operands, attrs, op.shape());
    sum = place == 0 ? part : sum + part;
  }
  return sum;
}

std::optional<Tensor> BatchDilatedPixels(Tensor op) {
  if (!SuitsWinograd(op, 2, /*unit=*/2)) return std::nullopt;
  auto attrs = op.attrs<ConvolutionAttrs>();
  if (!std::ranges::all_of(attrs.window, IsThreeTaps)) return std::nullopt;
  const int64_t batch = op.dim(0), inputs = op.operand(0).dim(3), outputs = op.dim(3);
  int64_t down = std::exchange(attrs.window[0].window_dilation, 1);
  int64_t across = std::exchange(attrs.window[1].window_dilation, 1);
  int64_t height = CeilDiv(op.dim(1), down), width = CeilDiv(op.dim(2), across);
  int64_t images = batch * down * across;
  int64_t computed = images * RoundUp(height, 2) * RoundUp(width, 2) * outputs;
  if (images == batch ||
      static_cast<double>(computed) > kMaxOverhang * static_cast<double>(ElementCount(op))) {
    return std::nullopt;
  }
  Tensor input = Pad(op.operand(0), 0,
                     {{}, {0, height * down - op.dim(1)}, {0, width * across - op.dim(2)}, {}});
  input = Reshape(input, {batch, height + 2, down, width + 2, across, inputs});
  input = Stored(Transpose(input, {0, 2, 4, 1, 3, 5}));
  input = Reshape(input, {images, height + 2, width + 2, inputs});
  Tensor result = Stored(Reissue(op.builder(), op.instruction(), {input, op.operand(1)}, attrs,
                                 Shape::Array(kF32, {images, height, width, outputs})));
  result = Reshape(result, {batch, down, across, height, width, outputs});
  result = Reshape(Transpose(result, {0, 3, 1, 4, 2, 5}),
                   {batch, height * down, width * across, outputs});
  return SliceInDim(SliceInDim(result, 1, 0, op.dim(1)), 2, 0, op.dim(2));
}

}  // namespace xjitc
