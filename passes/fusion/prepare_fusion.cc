#include "passes/fusion/prepare_fusion.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/traversal.h"
#include "passes/fusion/split_phases.h"

namespace xjitc {
namespace {

// A kernel's code grows with the square of the parts that it concatenates.
constexpr int64_t kMaxParts = 32;

// convolution(x, k, padding) => convolution(pad(x), k). One cheap copy lets the CPU's innermost
// loop read its rows with no test.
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
  Tensor padded = Convert(Pad(is_widened ? input.operand(0) : input, 0, padding), input.type());
  return Reissue(op.builder(), op.instruction(), {padded, op.operand(1)}, attrs, op.shape());
}

// concatenate(many parts) => a few parts at a time, each group written in place.
std::optional<Tensor> ConcatenateInGroups(Tensor op) {
  Tensors parts = op.operands();
  if (std::ssize(parts) <= kMaxParts) return std::nullopt;
  int64_t dimension = op.attrs<DimensionsAttrs>().dimensions[0];
  Tensor result = Uninitialized(op.builder(), op.shape());
  int64_t offset = 0;
  for (int64_t first = 0; first < std::ssize(parts); first += kMaxParts / 4) {
    int64_t end = std::min(first + kMaxParts / 4, std::ssize(parts));
    Tensor group = Concatenate(Subrange(parts, first, end), dimension);
    Tensor start = Scalar(op.builder(), kS64, std::exchange(offset, offset + group.dim(dimension)));
    result = DynamicUpdateSliceInDim(result, group, dimension, start);
  }
  return result;
}

}  // namespace

absl::Status PrepareFusion(Module& module, const PassOptions& options) {
  auto applies = [&](const Instruction& op) {
    return (op.opcode == kConvolution && !options.target.is_gpu()) ||
           (op.opcode == kConcatenate && std::ssize(op.operands) > kMaxParts);
  };
  RewriteWhere(module, applies, [](Tensor op) {
    return op.opcode() == kConvolution ? PadInput(op) : ConcatenateInGroups(op);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
