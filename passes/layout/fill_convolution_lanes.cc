#include "passes/layout/fill_convolution_lanes.h"

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

// Each product is stored and read again, which only a long sum repays.
constexpr int64_t kMinInputsPerOutput = 4;
constexpr int64_t kMinInputs = 16;
constexpr int64_t kMinPixels = 64;
constexpr int64_t kMaxWindowRank = 3;
// Each is written out in the code that adds them up.
constexpr int64_t kMaxTapsInLine = 16;
// With more, the phases of a dilated input fill the lanes, as `SplitPhases` sees to.
constexpr int64_t kMaxOutputsOfPhases = 32;
// A depthwise convolution runs at half the speed of a product that fills its vectors.
constexpr int64_t kMaxGroupOutputs = 4;
constexpr int64_t kMaxGroupInputs = 16;

bool SuitsShifts(Tensor op, int64_t lanes) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  int64_t taps = 1, phases = 1;
  for (const WindowDimension& window : attrs.window) {
    if (window.stride > 1 || std::max(window.size, window.base_dilation) > kMaxTapsInLine)
      return false;
    taps *= window.size;
    phases *= window.base_dilation;
  }
  int64_t inputs = op.operand(0).dim(attrs.labels.input_feature);
  int64_t outputs = op.dim(attrs.labels.output_feature);
  if (taps <= phases || phases * outputs > kMaxOutputsOfPhases || 4 * outputs > 3 * lanes ||
      inputs < std::max(kMinInputs, kMinInputsPerOutput * outputs)) {
    return false;
  }
  // Every pixel meets every tap, which is in vain where the window does not fit around it.
  int64_t pixels = ElementCount(op) / outputs;
  return pixels >= kMinPixels && ElementCount(op.operand(0)) / inputs <= 2 * pixels;
}

// Adds up the images along the first dimension, each shifted along `dimension` as its tap is. Where
// the input is dilated, each phase of the outputs meets only some of the taps.
Tensor AddShifted(Tensor images, int64_t dimension, const WindowDimension& window, int64_t size) {
  int64_t phases = window.base_dilation, length = CeilDiv(size, phases);
  Dims dims = images.dims();
  dims[0] = 1;
  dims[dimension] = length;
  Tensors sums;
  for (int64_t phase = 0; phase < phases; ++phase) {
    Tensor sum;
    for (int64_t place = 0; place < window.size; ++place) {
      int64_t offset = phase + place * window.window_dilation - window.padding_low;
      int64_t tap = window.reversal ? window.size - 1 - place : place, start = offset / phases;
      if (offset % phases != 0 || start <= -length || start >= images.dim(dimension)) continue;
      Tensor term = PadInDim(SliceInDim(images, 0, tap, tap + 1), 0, dimension,
                             {-start, start + length - images.dim(dimension)});
      sum = sum.valid() ? sum + term : term;
    }
    if (!sum.valid()) sum = Full(images.builder(), images.type(), dims, 0);
    sums.push_back(ExpandDims(sum, dimension + 1));
  }
  dims[dimension] *= phases;
  dims.erase(dims.begin());
  return SliceInDim(Reshape(Concatenate(sums, dimension + 1), dims), dimension - 1, 0, size);
}

// Multiplies all pixels with all taps, as one product. That gives an image for each tap and
// feature, and those are shifted and added up.
std::optional<Tensor> PixelsAlongLanes(Tensor op, int64_t lanes) {
  if (!SuitsShifts(op, lanes)) return std::nullopt;
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& at = attrs.labels;
  Tensor filter = Transpose(
      op.operand(1), Join(at.kernel_spatial, {at.kernel_output_feature, at.kernel_input_feature}));
  Tensor pixels =
      Transpose(op.operand(0), Join(Join({at.input_batch}, at.input_spatial), {at.input_feature}));
  int64_t rank = std::ssize(attrs.window);
  // [taps..., feature, batch, pixels...]
  Tensor images = Dot(filter, pixels,
                      {.lhs_contracting_dims = {rank + 1},
                       .rhs_contracting_dims = {rank + 1},
                       .operand_precision = attrs.operand_precision});
  for (int64_t i = 0; i < rank; ++i) {
    // Each round takes away a dimension in front, so the next one of the pixels has its number.
    images = AddShifted(Stored(images), rank + 2, attrs.window[i], op.dim(at.output_spatial[i]));
  }
  return Transpose(
      images, InversePermutation(Join({at.output_feature, at.output_batch}, at.output_spatial)));
}

// `x` as [the dimensions `others`, the members of a group, the groups].
Tensor GroupsLast(Tensor x, const Dims& others, int64_t feature, int64_t groups) {
  int64_t count = std::ssize(others);
  Dims dims = Join(Pick(x.dims(), others), {groups, x.dim(feature) / groups});
  return Transpose(Reshape(Transpose(x, Join(others, {feature})), dims),
                   Join(Sequence(0, count), {count + 1, count}));
}

// Takes the padding out of `window`, but for where its input is dilated.
Tensor PadImages(Tensor images, std::vector<WindowDimension>& window) {
  std::vector<PadDimension> padding(images.rank());
  for (size_t i = 0; i < window.size(); ++i) {
    if (window[i].base_dilation > 1) continue;
    padding[1 + i] = {std::exchange(window[i].padding_low, 0),
                      std::exchange(window[i].padding_high, 0)};
  }
  return Pad(images, 0, padding);
}

// Makes a depthwise convolution for each output of a group. The group's inputs become one more
// dimension of the image. The window spans that if they are features. If they are the batch, as in
// the gradient of a filter, it slides along it.
std::optional<Tensor> GroupsAlongLanes(Tensor op, int64_t lanes) {
  auto attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels at = attrs.labels;
  bool groups_batch = attrs.batch_group_count > 1;
  int64_t grouped = groups_batch ? at.input_batch : at.input_feature;
  int64_t ungrouped = groups_batch ? at.input_feature : at.input_batch;
  int64_t groups = attrs.feature_group_count * attrs.batch_group_count;
  int64_t inputs = op.operand(0).dim(grouped) / groups;
  int64_t outputs = op.dim(at.output_feature) / groups;
  if (groups < lanes || inputs * outputs == 1 || inputs > kMaxGroupInputs ||
      outputs > std::min(lanes / 2, kMaxGroupOutputs) ||
      ElementCount(op.operand(0)) < kMinPixels * inputs * groups) {
    return std::nullopt;
  }
  int64_t rank = std::ssize(attrs.window), last = rank + 2;
  Tensor images =
      PadImages(GroupsLast(op.operand(0), Join({ungrouped}, at.input_spatial), grouped, groups),
                attrs.window);
  if (Product(Pick(op.operand(1).dims(), at.kernel_spatial)) > 1) images = Stored(images);
  // A filter is cut down to one output, and that dimension of 1 takes the part that is left.
  Dims spatial = Sequence(1, last), taps = at.kernel_spatial, order = at.output_spatial;
  if (groups_batch) {
    attrs.labels = {last, 0, spatial, 0, last, spatial, 0, last, spatial};
    taps = Join({at.kernel_input_feature}, taps);
    order = Join(order, {at.output_batch, at.output_feature});
  } else {
    attrs.labels = {0, last, spatial, rank + 1, last, Sequence(0, rank + 1), 0, last, spatial};
    taps = Join(taps, {at.kernel_input_feature});
    order = Join(Join({at.output_batch}, order), {at.output_feature});
  }
  attrs.window.push_back({.size = groups_batch ? 1 : inputs});
  Tensor filters = Stored(GroupsLast(op.operand(1), taps, at.kernel_output_feature, groups));

  Dims dims = Pick(op.dims(), order);
  Dims part_dims = Join(Pick(dims, Sequence(0, rank + 1)), {groups, 1});
  Tensors parts;
  for (int64_t i = 0; i < outputs; ++i) {
    Tensor filter = SliceInDim(filters, rank + 1, i, i + 1);
    parts.push_back(Reshape(op.builder().Op(kConvolution, {images, filter}, attrs), part_dims));
  }
  return Transpose(Reshape(Concatenate(parts, last), dims), InversePermutation(order));
}

}  // namespace

absl::Status FillConvolutionLanes(Module& module, const PassOptions& options) {
  if (options.target.is_gpu() || module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  auto is_float_convolution = [](const Instruction& op) {
    return op.opcode == kConvolution && IsFloat(op.shape.type) &&
           std::ssize(op.as<ConvolutionAttrs>().window) <= kMaxWindowRank;
  };
  RewriteWhere(module, is_float_convolution, [&](Tensor op) {
    int64_t lanes = options.target.cpu.vector_bytes / ByteWidth(op.type());
    const auto& attrs = op.attrs<ConvolutionAttrs>();
    return attrs.feature_group_count * attrs.batch_group_count > 1 ? GroupsAlongLanes(op, lanes)
                                                                   : PixelsAlongLanes(op, lanes);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
