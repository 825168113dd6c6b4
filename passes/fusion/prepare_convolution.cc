#include "passes/fusion/prepare_convolution.h"

#include "ir/analysis/index_map.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/bodies/make_nest.h"
#include "passes/fusion/split_phases.h"
#include "passes/layout/put_features_last.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinPixelsToCopyFilter = 128;
constexpr int64_t kMinPixelsToCopyDepthwise = 16;
constexpr int64_t kMinChannelsToLoop = 8;
constexpr int64_t kMaxWidthOfBorders = 14;
constexpr int64_t kMinFeaturesOfProduct = 4;
constexpr int64_t kMaxFeaturesOfNineTaps = 16;
// For each element of the input, which must first be padded.
constexpr int64_t kMinTapsToLoop = 10;
constexpr int64_t kMinUsesToCopy = 4;
constexpr int64_t kMinProductsToLoop = 1 << 17;

// How far apart in memory the neighbours of `x` along `dimension` lie, if that is constant.
std::optional<int64_t> StrideBehindViews(Tensor x, int64_t dimension) {
  Index index;
  for (int64_t size : x.dims())
    index.push_back(IndexExpr::Variable(static_cast<int32_t>(index.size()), size));
  const Computation& computation = x.builder().computation();
  for (; IsView(x.opcode()); x = x.operand(0)) {
    if (IsTooIntricate(computation, x.instruction(), index)) return std::nullopt;
    index =
        OperandAccess(computation, x.instruction(), 0, index, {}, [](int, const Index&, int64_t) {
          return IndexExpr();
        }).index;
  }
  return Linearize(index, x.dims()).Stride(static_cast<int32_t>(dimension));
}

// Of a convolution with groups.
bool SuitsRunsOfPixels(Tensor op, int64_t taps) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& labels = attrs.labels;
  int64_t last = op.rank() - 1, channels = op.dim(last);
  if (labels.input_feature != last || labels.output_feature != last ||
      labels.kernel_output_feature != last || attrs.feature_group_count != channels ||
      op.operand(0).dim(last) != channels || channels < kMinChannelsToLoop) {
    return false;
  }
  int64_t padded = channels * op.dim(labels.output_batch);
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    const WindowDimension& window = attrs.window[i];
    if (window.base_dilation != 1) return false;
    padded *= op.operand(0).dim(labels.input_spatial[i]) + window.padding_low + window.padding_high;
  }
  bool is_mostly_border = op.dim(last - 1) <= kMaxWidthOfBorders;
  return taps * ElementCount(op) >= kMinTapsToLoop * (is_mostly_border ? ElementCount(op) : padded);
}

// Of a convolution of one channel. With 3x3 taps and many features, its stores take the time.
bool SuitsProduct(int64_t features, int64_t taps) {
  return features >= kMinFeaturesOfProduct &&
         (taps >= kMinTapsToLoop ||
          (taps > kMaxUnrolledReduce && features <= kMaxFeaturesOfNineTaps));
}

// The gradient of a filter has a window larger than its result, so no cut of that could keep the
// padding out of its loops.
bool NeedsPaddedCopy(Tensor op) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& labels = attrs.labels;
  int64_t terms = ElementCount(op.operand(1)) / op.dim(labels.output_feature);
  return attrs.feature_group_count * attrs.batch_group_count == 1 &&
         Product(Pick(op.operand(1).dims(), labels.kernel_spatial)) >
             Product(Pick(op.dims(), labels.output_spatial)) &&
         terms * ElementCount(op) >= kMinUsesToCopy * ElementCount(op.operand(0));
}

}  // namespace

std::optional<Tensor> CopyFilter(Tensor op) {
  auto attrs = op.attrs<ConvolutionAttrs>();
  ConvolutionLabels& labels = attrs.labels;
  Tensor filter = op.operand(1);
  int64_t features = op.dim(labels.output_feature);
  // No product packs the filter of a depthwise one.
  int64_t least_pixels =
      attrs.feature_group_count == features ? kMinPixelsToCopyDepthwise : kMinPixelsToCopyFilter;
  if (labels.output_feature != op.rank() - 1 || features == 1 ||
      ElementCount(op) < least_pixels * features ||
      Product(Pick(filter.dims(), labels.kernel_spatial)) == 1) {
    return std::nullopt;
  }
  Dims reversed;
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    if (std::exchange(attrs.window[i].reversal, false))
      reversed.push_back(labels.kernel_spatial[i]);
  }
  if (StrideBehindViews(filter, labels.kernel_output_feature).value_or(1) <= 1) return std::nullopt;
  Dims order = ArrangeAsFilter(labels.kernel_spatial, labels.kernel_input_feature,
                               labels.kernel_output_feature);
  filter = Stored(Transpose(Reverse(filter, reversed), order));
  return Reissue(op.builder(), op.instruction(), {op.operand(0), filter}, attrs, op.shape());
}

std::optional<Tensor> LoopOverWindow(Tensor op) {
  if (NeedsReductionLoop(op.builder().computation(), op.instruction())) return std::nullopt;
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  int64_t features = op.dim(attrs.labels.output_feature);
  int64_t taps = ElementCount(op.operand(1)) / features;
  bool suits =
      attrs.feature_group_count > 1 ? SuitsRunsOfPixels(op, taps) : SuitsProduct(features, taps);
  if (!suits || attrs.batch_group_count > 1 || taps * ElementCount(op) < kMinProductsToLoop)
    return std::nullopt;
  return SumInLoop(op);
}

std::optional<Tensor> PadInput(Tensor op) {
  if (!NeedsReductionLoop(op.builder().computation(), op.instruction())) return std::nullopt;
  if (std::optional<Tensor> split = SplitPhases(op)) return split;
  auto attrs = op.attrs<ConvolutionAttrs>();
  Tensor input = op.operand(0);
  std::vector<PadDimension> padding(input.rank());
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    WindowDimension& window = attrs.window[i];
    padding[attrs.labels.input_spatial[i]] = {std::exchange(window.padding_low, 0),
                                              std::exchange(window.padding_high, 0),
                                              std::exchange(window.base_dilation, 1) - 1};
  }
  if (attrs == op.attrs<ConvolutionAttrs>()) return std::nullopt;
  // Narrow factors stay narrow up to the kernel.
  bool is_widened = input.opcode() == kConvert &&
                    ByteWidth(input.operand(0).type()) < ByteWidth(input.type()) &&
                    (input.operand(0).type() == kBF16 || IsInteger(input.operand(0).type()));
  Tensor padded = Pad(is_widened ? input.operand(0) : input, 0, padding);
  if (NeedsPaddedCopy(op)) padded = Stored(padded);
  return Reissue(op.builder(), op.instruction(), {Convert(padded, input.type()), op.operand(1)},
                 attrs, op.shape());
}

}  // namespace xjitc
