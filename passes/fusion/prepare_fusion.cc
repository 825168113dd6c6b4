#include "passes/fusion/prepare_fusion.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/traversal.h"
#include "passes/fusion/divide_after_product.h"
#include "passes/fusion/keep_score_order.h"
#include "passes/fusion/split_phases.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

// A kernel's code grows with the square of the parts that it concatenates.
constexpr int64_t kMaxParts = 32;
constexpr int64_t kMaxSplitWidth = 128;
constexpr int64_t kMinTermsPerPart = 1024;
constexpr int64_t kMinTermParts = 8;
constexpr int64_t kMaxTermParts = 64;
constexpr int64_t kMinPixelsToCopyFilter = 128;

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

// convolution(x, k) => convolution(x, copy(k in its usual order)), if many pixels use a filter
// whose features lie apart, as those of the gradient of an input do.
std::optional<Tensor> CopyFilter(Tensor op) {
  auto attrs = op.attrs<ConvolutionAttrs>();
  ConvolutionLabels& labels = attrs.labels;
  Tensor filter = op.operand(1);
  int64_t features = op.dim(labels.output_feature);
  if (labels.output_feature != op.rank() - 1 || features == 1 ||
      ElementCount(op) < kMinPixelsToCopyFilter * features ||
      Product(Pick(filter.dims(), labels.kernel_spatial)) == 1) {
    return std::nullopt;
  }
  Dims reversed;
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    if (std::exchange(attrs.window[i].reversal, false))
      reversed.push_back(labels.kernel_spatial[i]);
  }
  if (StrideBehindViews(filter, labels.kernel_output_feature).value_or(1) <= 1) return std::nullopt;
  Dims order =
      Join(labels.kernel_spatial, {labels.kernel_input_feature, labels.kernel_output_feature});
  labels.kernel_spatial = Sequence(0, op.rank() - 2);
  labels.kernel_input_feature = op.rank() - 2;
  labels.kernel_output_feature = op.rank() - 1;
  // Fusion would see through a mere copy.
  filter = op.builder().Op(kOptBarrier, {Transpose(Reverse(filter, reversed), order)});
  return Reissue(op.builder(), op.instruction(), {op.operand(0), filter}, attrs, op.shape());
}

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

// dot(x, y) => reduce(dot of each part of the terms). A small result leaves too few tiles to share
// among threads, each of which would read the whole of a factor.
std::optional<Tensor> SplitTerms(Tensor op) {
  auto attrs = op.attrs<DotAttrs>();
  if (!attrs.lhs_batch_dims.empty() || !IsFloat(op.type())) return std::nullopt;
  int64_t depth = Product(Pick(op.operand(0).dims(), attrs.lhs_contracting_dims));
  for (Tensor factor : op.operands()) {
    int64_t width = factor.shape().element_count() / depth;
    if (width == 1 || width > kMaxSplitWidth || factor.rank() == kMaxRank) return std::nullopt;
  }
  if (depth < kMinTermParts * kMinTermsPerPart) return std::nullopt;
  int64_t size = op.operand(0).dim(attrs.lhs_contracting_dims[0]);
  int64_t parts = std::min({size, depth / kMinTermsPerPart, kMaxTermParts});
  while (size % parts != 0) --parts;
  if (parts < kMinTermParts || op.rank() == kMaxRank) return std::nullopt;
  auto split = [&](Tensor factor, Dims& batch, Dims& contracted) {
    Dims dims = factor.dims();
    batch = {contracted[0]};
    dims[batch[0]] /= parts;
    dims.insert(dims.begin() + batch[0], parts);
    for (int64_t& d : contracted) d += d >= batch[0];
    return Reshape(factor, dims);
  };
  Tensors factors = {split(op.operand(0), attrs.lhs_batch_dims, attrs.lhs_contracting_dims),
                     split(op.operand(1), attrs.rhs_batch_dims, attrs.rhs_contracting_dims)};
  Shape partial = Shape::Array(op.type(), Join(Dims{parts}, op.dims()));
  return Reduce(kAdd, Reissue(op.builder(), op.instruction(), factors, attrs, partial), {0});
}

// Scatters that start from the same zeros each fill their own, which is quicker than copying them.
std::optional<Tensor> FillAnew(Tensor scatter) {
  Tensors operands = scatter.operands();
  Tensor start = operands[0];
  if (HasOneUse(start) || start.opcode() != kBroadcast || start.operand(0).rank() != 0)
    return std::nullopt;
  operands[0] = scatter.builder().Copy(Instruction(start.instruction()), start.operands());
  return WithOperands(scatter, operands, scatter.dims());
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
  bool is_padded = module.frontend_attributes.contains(kPaddedAttribute);
  auto is_a = [](Opcode opcode) {
    return [=](const Instruction& op) { return op.opcode == opcode; };
  };
  if (!options.target.is_gpu()) RewriteWhere(module, is_a(kConvolution), CopyFilter);
  if (!options.target.is_gpu() && !is_padded) RewriteWhere(module, is_a(kDot), KeepScoreOrder);
  RewriteWhere(
      module, [](const Instruction& op) { return op.opcode == kScatter && op.shape.is_array(); },
      FillAnew);
  auto applies = [&](const Instruction& op) {
    if (op.opcode == kConcatenate) return std::ssize(op.operands) > kMaxParts;
    return !options.target.is_gpu() &&
           (op.opcode == kConvolution || (op.opcode == kDot && !is_padded));
  };
  RewriteWhere(module, applies, [](Tensor op) {
    if (op.opcode() == kDot) return FirstOf(op, SplitTerms, DivideAfterProduct);
    return op.opcode() == kConvolution ? PadInput(op) : ConcatenateInGroups(op);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
