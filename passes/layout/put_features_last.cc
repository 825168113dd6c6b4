#include "passes/layout/put_features_last.h"

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

// With fewer, the rows of the image make the better vectors.
constexpr int64_t kMinFeatures = 16;

// Gives the order that has `first`, `spatial` and `last` in turn, and renumbers them to suit.
Dims Arrange(int64_t& first, Dims& spatial, int64_t& last) {
  Dims order = Join(Join({first}, spatial), {last});
  first = 0;
  last = std::ssize(order) - 1;
  spatial = Sequence(1, last);
  return order;
}

std::optional<Tensor> WithFeaturesLast(Tensor op) {
  auto attrs = op.attrs<ConvolutionAttrs>();
  ConvolutionLabels& at = attrs.labels;
  if (attrs.window.size() < 2 || !Contains(at.input_spatial, op.rank() - 1) ||
      op.dim(at.output_feature) < kMinFeatures) {
    return std::nullopt;
  }
  Dims input;
  Dims kernel;
  Dims output;
  // The gradient of a filter slides one image over another, and sums over their batch.
  if (Product(Pick(op.operand(1).dims(), at.kernel_spatial)) >
          Product(Pick(op.dims(), at.output_spatial)) &&
      at.input_feature < at.input_batch) {
    input = Arrange(at.input_feature, at.input_spatial, at.input_batch);
    kernel = Arrange(at.kernel_input_feature, at.kernel_spatial, at.kernel_output_feature);
    output = ArrangeAsFilter(at.output_spatial, at.output_batch, at.output_feature);
  } else {
    input = Arrange(at.input_batch, at.input_spatial, at.input_feature);
    kernel = ArrangeAsFilter(at.kernel_spatial, at.kernel_input_feature, at.kernel_output_feature);
    output = Arrange(at.output_batch, at.output_spatial, at.output_feature);
  }
  Tensors operands = {Transpose(op.operand(0), input), Transpose(op.operand(1), kernel)};
  Shape shape = Shape::Array(op.type(), Pick(op.dims(), output));
  return Transpose(Reissue(op.builder(), op.instruction(), operands, attrs, shape),
                   InversePermutation(output));
}

}  // namespace

Dims ArrangeAsFilter(Dims& spatial, int64_t& next, int64_t& last) {
  Dims order = Join(spatial, {next, last});
  next = std::ssize(spatial);
  last = next + 1;
  spatial = Sequence(0, next);
  return order;
}

absl::Status PutFeaturesLast(Module& module, const PassOptions& options) {
  if (options.target.is_gpu() || module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  RewriteWhere(
      module, [](const Instruction& op) { return op.opcode == kConvolution; }, WithFeaturesLast);
  return absl::OkStatus();
}

}  // namespace xjitc
