#include "passes/fusion/split_phases.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxPhases = 16;

bool CanSplit(const WindowDimension& window) {
  return window.base_dilation > 1 && window.base_dilation <= window.size && window.stride == 1 &&
         window.window_dilation == 1;
}

}  // namespace

std::optional<Tensor> SplitPhases(Tensor convolution) {
  auto attrs = convolution.attrs<ConvolutionAttrs>();
  auto found = std::ranges::find_if(attrs.window, CanSplit);
  double all_phases = 1;
  for (const WindowDimension& window : attrs.window)
    all_phases *= static_cast<double>(window.base_dilation);
  if (found == attrs.window.end() || all_phases > kMaxPhases) return std::nullopt;
  const WindowDimension window = *found;
  int64_t spatial = found - attrs.window.begin();
  int64_t input_dimension = attrs.labels.input_spatial[spatial];
  int64_t kernel_dimension = attrs.labels.kernel_spatial[spatial];
  int64_t output_dimension = attrs.labels.output_spatial[spatial];
  int64_t phases = window.base_dilation;
  int64_t length = CeilDiv(convolution.dim(output_dimension), phases);
  Tensor input = convolution.operand(0);
  Tensor kernel = convolution.operand(1);
  if (window.reversal) kernel = Reverse(kernel, {kernel_dimension});

  Tensors parts;
  for (int64_t phase = 0; phase < phases; ++phase) {
    // Output `phase` has its first real input, number `first`, under tap `tap`.
    int64_t first = CeilDiv(phase - window.padding_low, phases);
    int64_t tap = first * phases + window.padding_low - phase;
    Tensor taps = SliceInDim(kernel, kernel_dimension, tap, window.size, phases);
    int64_t size = taps.dim(kernel_dimension);
    *found = {.size = size,
              .padding_low = -first,
              .padding_high = first + length + size - 1 - input.dim(input_dimension)};
    Shape shape = convolution.shape();
    shape.dims[output_dimension] = length;
    Tensor part =
        Reissue(convolution.builder(), convolution.instruction(), {input, taps}, attrs, shape);
    parts.push_back(ExpandDims(part, output_dimension + 1));
  }
  Dims dims = convolution.dims();
  dims[output_dimension] = length * phases;
  Tensor woven = Reshape(Concatenate(parts, output_dimension + 1), dims);
  return SliceInDim(woven, output_dimension, 0, convolution.dim(output_dimension));
}

}  // namespace xjitc
