#include "passes/fusion/prepare_tensor_cores.h"

#include "ir/kernel/gpu/limits.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

// Less work would not repay a launch that pads its factors.
constexpr int64_t kMinProductsToPad = int64_t{1} << 27;
constexpr int64_t kMinOutputsToPad = 16;

bool KeepsOrder(Tensor op) { return op.opcode() == kConvert || op.opcode() == kReshape; }

bool IsTransposedBatch(Tensor x) {
  while (KeepsOrder(x)) x = x.operand(0);
  if (x.opcode() != kTranspose) return false;
  x = x.operand(0);
  while (HasOneUse(x) && KeepsOrder(x)) x = x.operand(0);
  return x.opcode() == kDot && HasOneUse(x) && !FactorsOf(x)[0].batch.empty();
}

// `x` is stored before any widening.
Tensor StoredNarrow(Tensor x) {
  bool is_copy = KeepsOrder(x) && ByteWidth(x.type()) >= ByteWidth(x.operand(0).type());
  return is_copy ? WithOperands(x, {StoredNarrow(x.operand(0))}, x.dims()) : Stored(x);
}

bool IsWidenedHalf(Tensor x) {
  return x.opcode() == kConvert && (x.operand(0).type() == kBF16 || x.operand(0).type() == kF16);
}

}  // namespace

std::optional<Tensor> TransposeInProducer(Tensor dot) {
  Factors factors = FactorsOf(dot);
  bool has_changed = false;
  for (Factor& factor : factors) {
    if (!IsTransposedBatch(factor.value)) continue;
    factor.value = StoredNarrow(factor.value);
    has_changed = true;
  }
  return has_changed ? std::optional(DotLike(dot, factors)) : std::nullopt;
}

std::optional<Tensor> PadFeatures(Tensor convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  Tensors factors = convolution.operands();
  int64_t features = factors[0].dim(attrs.labels.input_feature);
  int64_t outputs = convolution.dim(attrs.labels.output_feature);
  int64_t missing = RoundUp(features, gpu::kVectorBytes / ByteWidth(kBF16)) - features;
  if (missing == 0 || features == 1 || outputs < kMinOutputsToPad ||
      !std::ranges::all_of(factors, IsWidenedHalf) || attrs.feature_group_count > 1 ||
      attrs.batch_group_count > 1 || attrs.labels.input_feature != convolution.rank() - 1 ||
      ElementCount(convolution) / outputs * ElementCount(factors[1]) < kMinProductsToPad) {
    return std::nullopt;
  }
  auto pad = [&](Tensor factor, int64_t dimension) {
    return Convert(Stored(PadInDim(factor.operand(0), 0, dimension, {0, missing})), factor.type());
  };
  factors = {pad(factors[0], attrs.labels.input_feature),
             pad(factors[1], attrs.labels.kernel_input_feature)};
  return WithOperands(convolution, factors, convolution.dims());
}

}  // namespace xjitc
