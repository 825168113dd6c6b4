// The rules for the sparse and the block-scaled factors of dots and convolutions.

#include "ir/hlo/shape_rules/rules.h"
#include "ir/hlo/text/syntax.h"
#include "ir/support/limits.h"

namespace xjitc::shape_rules {
namespace {

constexpr int64_t kFactorCount = 2;

absl::Status ExpectExtraOperand(const Use& use, absl::string_view what, int64_t number) {
  if (number >= kFactorCount && number < use.operand_count()) return absl::OkStatus();
  return use.Error("takes %s from operand %d, which is not among those after its factors", what,
                   number);
}

template <typename Encoding>
absl::Status ExpectOneEach(const Use& use, const std::vector<Encoding>& encodings) {
  for (FactorSide side : {FactorSide::kLhs, FactorSide::kRhs}) {
    if (std::ranges::count(encodings, side, &Encoding::factor) <= 1) continue;
    return use.Error("encodes its `%s` twice", Spelling(side));
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> DenseShape(const Use& use, const Sparsity& sparsity) {
  auto factor = static_cast<int64_t>(sparsity.factor);
  Shape shape = use.operand(factor);
  RETURN_IF_ERROR(ExpectExtraOperand(use, "a factor's indices", sparsity.indices_operand));
  RETURN_IF_ERROR(use.ExpectIntegers(sparsity.indices_operand, "a factor's indices"));
  RETURN_IF_ERROR(use.ExpectSameDims(factor, sparsity.indices_operand));
  RETURN_IF_ERROR(use.ExpectDimensions("sparsity_config", {sparsity.dimension}, shape.rank()));
  RETURN_IF_ERROR(use.ExpectInRange("a sparse group's size", sparsity.group_size, 1, kMaxElements));
  RETURN_IF_ERROR(
      use.ExpectInRange("a sparse group's count", sparsity.kept, 1, sparsity.group_size));
  RETURN_IF_ERROR(use.ExpectInRange("a sparse group's stride", sparsity.stride, 1, kMaxElements));
  int64_t& size = shape.dims[sparsity.dimension];
  if (size % (WideSize{sparsity.kept} * sparsity.stride) != 0) {
    return use.Error("does not store whole groups in %s", use.Describe(factor));
  }
  WideSize elements = WideSize{std::max(shape.element_count(), size)} * sparsity.group_size;
  RETURN_IF_ERROR(use.ExpectInRange("a dense factor's size", elements, 0, kMaxElements));
  size = size / sparsity.kept * sparsity.group_size;
  return shape;
}

// Whether `blocks` scales serve a dimension of `size`.
bool BlocksFit(const BlockScaling& scaling, int64_t dimension, int64_t size, int64_t blocks) {
  if (size == 0 || blocks == 0) return size == 0;
  if (scaling.block_sizes.empty() && size % blocks != 0) return false;
  WideSize block = scaling.block_sizes.empty() ? size / blocks : scaling.block_sizes[dimension];
  if (block > kMaxElements || block * blocks < size) return false;
  if (scaling.strides.empty() || scaling.strides[dimension] == 0) return true;
  int64_t stride = scaling.strides[dimension];
  int64_t step = scaling.steps[dimension];
  return stride > 0 && step > 0 && block % step == 0 && stride % step == 0 &&
         size % (block / step * stride) == 0;
}

absl::Status ExpectScales(const Use& use, const BlockScaling& scaling) {
  auto factor = static_cast<int64_t>(scaling.factor);
  const Dims& dims = use.operand(factor).dims;
  RETURN_IF_ERROR(ExpectExtraOperand(use, "a factor's scales", scaling.scale_operand));
  if (scaling.zero_point_operand) {
    RETURN_IF_ERROR(ExpectExtraOperand(use, "a factor's zero points", *scaling.zero_point_operand));
    RETURN_IF_ERROR(use.ExpectSameDims(scaling.scale_operand, *scaling.zero_point_operand));
  }
  RETURN_IF_ERROR(use.ExpectLength("steps", scaling.steps.size(), std::ssize(scaling.strides)));
  for (auto [name, list] :
       {std::pair("strides", &scaling.strides), {"block_sizes", &scaling.block_sizes}}) {
    if (!list->empty()) RETURN_IF_ERROR(use.ExpectLength(name, list->size(), std::ssize(dims)));
  }
  const Dims& blocks = use.operand(scaling.scale_operand).dims;
  bool fits = blocks.size() == dims.size();
  for (int64_t d = 0; fits && d < std::ssize(dims); ++d) {
    fits = BlocksFit(scaling, d, dims[d], blocks[d]);
  }
  if (fits) return absl::OkStatus();
  return use.Error("needs a scale in %s for each block of %s", use.Describe(scaling.scale_operand),
                   use.Describe(factor));
}

}  // namespace

absl::StatusOr<Use> WithDecodedFactors(const Use& use, const FactorEncodings& encodings) {
  if (encodings.is_plain()) {
    RETURN_IF_ERROR(use.ExpectOperandCount(kFactorCount));
    return use;
  }
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(kFactorCount));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  RETURN_IF_ERROR(ExpectOneEach(use, encodings.sparsity));
  RETURN_IF_ERROR(ExpectOneEach(use, encodings.block_scaling));
  for (int64_t i = 0; i < use.operand_count(); ++i) {
    if (use.operand(i).dynamic_mask == 0 && !IsComplex(use.operand(i).type)) continue;
    return use.Error("has encoded factors, so %s must be real and of a fixed size",
                     use.Describe(i));
  }
  for (const BlockScaling& scaling : encodings.block_scaling) {
    RETURN_IF_ERROR(ExpectScales(use, scaling));
  }
  std::vector<Shape> factors = {use.operand(0), use.operand(1)};
  for (const Sparsity& sparsity : encodings.sparsity) {
    ASSIGN_OR_RETURN(factors[static_cast<int64_t>(sparsity.factor)], DenseShape(use, sparsity));
  }
  return use.WithOperands(std::move(factors));
}

}  // namespace xjitc::shape_rules
