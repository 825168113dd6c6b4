#include "ir/definitions/products.h"

#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

// Calls `visit` on the attributes of a dot of any kind or of a convolution, and on no others.
void VisitProduct(auto& attrs, auto&& visit) {
  if (auto* dot = std::get_if<DotAttrs>(&attrs)) visit(*dot);
  if (auto* ragged = std::get_if<RaggedDotAttrs>(&attrs)) visit(ragged->dot);
  if (auto* convolution = std::get_if<ConvolutionAttrs>(&attrs)) visit(*convolution);
}

// `product` on `operands`, with a result of `type` that is then converted to its own.
Tensor Multiply(Builder& builder, Instruction product, const Tensors& operands, ElementType type) {
  ElementType declared = std::exchange(product.shape.type, type);
  return Convert(builder.Copy(product, operands), declared);
}

// `dims`, with `parts` in place of one dimension.
Dims Splitting(Dims dims, int64_t dimension, const Dims& parts) {
  dims.insert(dims.erase(dims.begin() + dimension), parts.begin(), parts.end());
  return dims;
}

// Repeats `x` along those of `parts` that `repeated` lists. The others make up its `dimension`.
Tensor Repeat(Tensor x, int64_t dimension, const Dims& parts, Dims repeated) {
  Dims dims = Splitting(x.dims(), dimension, parts);
  for (int64_t& part : repeated) part += dimension;
  Dims kept = Complement(repeated, std::ssize(dims));
  return Broadcast(Reshape(x, Pick(dims, kept)), dims, kept);
}

// Gives each element of an array of `dims` the value that its block has in `values`.
Tensor SpreadOverBlocks(Tensor values, const BlockScaling& scaling, const Dims& dims) {
  for (int64_t d = 0; d < values.rank(); ++d) {
    int64_t block = scaling.block_sizes.empty() ? dims[d] / values.dim(d) : scaling.block_sizes[d];
    block = std::min(block, dims[d]);
    int64_t blocks = CeilDiv(dims[d], block);
    bool is_strided = !scaling.strides.empty() && scaling.strides[d] != 0;
    int64_t step = is_strided ? scaling.steps[d] : block;
    int64_t interleaved = is_strided ? scaling.strides[d] / step : 1;
    Dims spread = Splitting(values.dims(), d, {blocks * block});
    values = Repeat(SliceInDim(values, d, 0, blocks), d,
                    {blocks / interleaved, block / step, interleaved, step}, {1, 3});
    values = SliceInDim(Reshape(values, spread), d, 0, dims[d]);
  }
  return values;
}

Tensor Dequantize(Tensor x, const BlockScaling& scaling, const Tensors& operands) {
  if (x.shape().element_count() == 0) return x;
  auto spread = [&](int64_t operand) {
    return SpreadOverBlocks(Convert(operands[operand], x.type()), scaling, x.dims());
  };
  if (scaling.zero_point_operand) x = x - spread(*scaling.zero_point_operand);
  return x * spread(scaling.scale_operand);
}

// For a factor that keeps one element of each group.
Tensor Densify(Tensor x, const Sparsity& sparsity, Tensor indices) {
  int64_t d = sparsity.dimension;
  Dims parts = {x.dim(d) / sparsity.stride, sparsity.group_size, sparsity.stride};
  Tensor wanted = Repeat(Convert(indices, kS64), d, parts, {1});
  Tensor is_kept = Eq(wanted, Iota(x.builder(), kS64, wanted.dims(), d + 1));
  return Reshape(Select(is_kept, Repeat(x, d, parts, {1}), 0),
                 Splitting(x.dims(), d, {Product(parts)}));
}

// The algorithms that make several passes over narrow parts stand for a product of f32.
Tensor RoundFactor(Tensor x, DotAlgorithm algorithm) {
  using enum DotAlgorithm;
  switch (algorithm) {
    case kF16F16F16:
    case kF16F16F32:
      return Convert(x, kF16);
    case kBF16BF16BF16:
    case kBF16BF16F32:
    case kBF16BF16FP8X3:
    case kBF16BF16FP8X4:
      return Convert(x, kBF16);
    case kTF32TF32F32:
      return x.builder().Op(kReducePrecision, {Convert(x, kF32)}, ReducePrecisionAttrs{8, 10});
    case kF64F64F64:
      return Convert(x, kF64);
    default:
      return x.type() == kF64 ? Convert(x, kF32) : x;
  }
}

}  // namespace

bool HasEncodedFactors(const Instruction& instruction) {
  bool found = false;
  VisitProduct(instruction.attrs, [&](const auto& attrs) { found = !attrs.encodings.is_plain(); });
  return found;
}

absl::StatusOr<Tensor> DecodeFactors(Tensor op) {
  Instruction product = op.instruction();
  FactorEncodings encodings;
  VisitProduct(product.attrs, [&](auto& attrs) { std::swap(encodings, attrs.encodings); });
  Tensors operands = op.operands();
  Tensors factors = {operands[0], operands[1]};
  ElementType type = op.type();
  if (!encodings.block_scaling.empty()) {
    type = type == kF64 || std::ranges::count(operands, kF64, &Tensor::type) > 0 ? kF64 : kF32;
    for (Tensor& factor : factors) factor = Convert(factor, type);
  }
  for (const BlockScaling& scaling : encodings.block_scaling) {
    Tensor& factor = factors[static_cast<int>(scaling.factor)];
    factor = Dequantize(factor, scaling, operands);
  }
  for (const Sparsity& sparsity : encodings.sparsity) {
    if (sparsity.kept != 1) {
      return ErrorAt(product, "keeps %d elements of each sparse group, and xjitc knows only 1",
                     sparsity.kept);
    }
    Tensor& factor = factors[static_cast<int>(sparsity.factor)];
    factor = Densify(factor, sparsity, operands[sparsity.indices_operand]);
  }
  return Multiply(op.builder(), product, factors, type);
}

bool NamesAlgorithm(const Instruction& instruction) {
  bool found = false;
  VisitProduct(instruction.attrs,
               [&](const auto& attrs) { found = attrs.algorithm != DotAlgorithm::kUnset; });
  return found;
}

Tensor ApplyAlgorithm(Tensor op) {
  Instruction product = op.instruction();
  DotAlgorithm algorithm = DotAlgorithm::kUnset;
  VisitProduct(product.attrs, [&](auto& attrs) {
    std::swap(algorithm, attrs.algorithm);
    attrs.operand_precision = {Precision::kHighest, Precision::kHighest};
  });
  Tensors operands = op.operands();
  for (Tensor& factor : std::span(operands).first(2)) {
    if (IsFloat(factor.type())) factor = RoundFactor(factor, algorithm);
  }
  bool widens = algorithm == DotAlgorithm::kF64F64F64 && IsFloat(op.type());
  return Multiply(op.builder(), product, operands, widens ? kF64 : op.type());
}

}  // namespace xjitc
