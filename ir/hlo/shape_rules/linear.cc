// The shape rules of contractions, Fourier transforms and matrix factorizations.

#include <algorithm>
#include <tuple>

#include "ir/hlo/shape_rules/rules.h"
#include "ir/support/limits.h"

namespace xjitc::shape_rules {
namespace {

// A contraction may mix types, and states its result's. Where it does not, the wider operand wins.
absl::StatusOr<ElementType> ProductType(const Use& use) {
  ElementType lhs = use.operand(0).type;
  ElementType rhs = use.operand(1).type;
  auto generality = [](ElementType type) {
    return std::tuple(IsComplex(type), IsFloat(type), BitWidth(type));
  };
  ElementType wider = generality(rhs) > generality(lhs) ? rhs : lhs;
  if (!use.declared().is_array()) return wider;
  if (IsComplex(wider) && !IsComplex(use.declared().type)) {
    return use.Error("multiplies complex numbers, but gives %s", use.declared().ToString());
  }
  return use.declared().type;
}

// Dimension `lhs[i]` of the first operand and `rhs[i]` of the second have one size.
absl::Status ExpectPaired(const Use& use, absl::string_view verb, const Dims& lhs,
                          const Dims& rhs) {
  if (lhs.size() != rhs.size()) {
    return use.Error("%s %d dimensions of %s with %d of %s", verb, lhs.size(), use.Describe(0),
                     rhs.size(), use.Describe(1));
  }
  const Dims& rhs_sizes = use.operand(1).dims;
  for (size_t i = 0; i < lhs.size(); ++i) {
    int64_t size = use.operand(0).dims[lhs[i]];
    if (size == rhs_sizes[rhs[i]]) continue;
    Diagnostic error =
        use.Error("%s a dimension of size %d with one of size %d", verb, size, rhs_sizes[rhs[i]]);
    if (Contains(rhs_sizes, size)) {
      error.Hint("dimension %d of %s has size %d; did you mean that one?", IndexOf(rhs_sizes, size),
                 use.Describe(1), size);
    }
    return error;
  }
  return absl::OkStatus();
}

// `rhs_groups` are dimensions of the second operand that neither pair up nor reach the result.
absl::StatusOr<Shape> DotShape(const Use& use, const DotAttrs& attrs, const Dims& rhs_groups = {}) {
  if (use.opcode() != kDot && !attrs.encodings.is_plain()) {
    return use.Error("has encoded factors, which a `%s` cannot take", Spelling(use.opcode()));
  }
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const Shape& lhs = use.operand(0);
  const Shape& rhs = use.operand(1);
  Dims lhs_used = Join(attrs.lhs_batch_dims, attrs.lhs_contracting_dims);
  Dims rhs_used = Join(Join(attrs.rhs_batch_dims, attrs.rhs_contracting_dims), rhs_groups);
  RETURN_IF_ERROR(use.ExpectDimensions("lhs_*_dims", lhs_used, lhs.rank()));
  RETURN_IF_ERROR(use.ExpectDimensions("rhs_*_dims", rhs_used, rhs.rank()));
  RETURN_IF_ERROR(ExpectPaired(use, "batches", attrs.lhs_batch_dims, attrs.rhs_batch_dims));
  RETURN_IF_ERROR(
      ExpectPaired(use, "contracts", attrs.lhs_contracting_dims, attrs.rhs_contracting_dims));
  Shape shape = PickDimensions(lhs, Join(attrs.lhs_batch_dims, Complement(lhs_used, lhs.rank())));
  Shape columns = PickDimensions(rhs, Complement(rhs_used, rhs.rank()));
  shape.dynamic_mask |= columns.dynamic_mask << shape.rank();
  shape.dims = Join(shape.dims, columns.dims);
  ASSIGN_OR_RETURN(shape.type, ProductType(use));
  return shape;
}

// The labels of one array of a convolution name each of its dimensions once.
absl::Status ExpectLabels(const Use& use, const Dims& others, const Dims& spatial, int64_t rank) {
  RETURN_IF_ERROR(use.ExpectLength("dim_labels", others.size() + spatial.size(), rank));
  return use.ExpectDimensions("dim_labels", Join(others, spatial), rank);
}

absl::Status ExpectGroupsFit(const Use& use, const ConvolutionAttrs& attrs) {
  int64_t feature_groups = attrs.feature_group_count;
  int64_t batch_groups = attrs.batch_group_count;
  RETURN_IF_ERROR(use.ExpectInRange("a `feature_group_count`", feature_groups, 1, kMaxElements));
  RETURN_IF_ERROR(use.ExpectInRange("a `batch_group_count`", batch_groups, 1, kMaxElements));
  if (feature_groups > 1 && batch_groups > 1) {
    return use.Error("groups both its features and its batch");
  }
  int64_t batch = use.operand(0).dims[attrs.labels.input_batch];
  int64_t features = use.operand(0).dims[attrs.labels.input_feature];
  int64_t kernel_inputs = use.operand(1).dims[attrs.labels.kernel_input_feature];
  int64_t kernel_outputs = use.operand(1).dims[attrs.labels.kernel_output_feature];
  if (WideSize{kernel_inputs} * feature_groups != features) {
    return use
        .Error("has %d input features in %s, but the kernel %s takes %d", features, use.Describe(0),
               use.Describe(1), kernel_inputs)
        .Hint("the input needs the kernel's count times `feature_group_count`, which is %d",
              feature_groups);
  }
  if (int64_t groups = feature_groups * batch_groups; kernel_outputs % groups != 0) {
    return use.Error("cannot split %d output features into %d groups", kernel_outputs, groups);
  }
  if (batch % batch_groups != 0) {
    return use.Error("cannot split a batch of %d into %d groups", batch, batch_groups);
  }
  return absl::OkStatus();
}

absl::Status ExpectSquareMatrices(const Use& use) {
  const Shape& a = use.operand(0);
  if ((IsFloat(a.type) || IsComplex(a.type)) && a.rank() >= 2 &&
      a.dims[a.rank() - 2] == a.dims.back()) {
    return absl::OkStatus();
  }
  return use.Error("needs square matrices of floating-point or complex numbers, but gets %s",
                   use.Describe(0));
}

}  // namespace

absl::StatusOr<Shape> InferDot(const Use& encoded) {
  const auto& attrs = encoded.attrs<DotAttrs>();
  ASSIGN_OR_RETURN(Use use, WithDecodedFactors(encoded, attrs.encodings));
  return DotShape(use, attrs);
}

absl::StatusOr<Shape> InferRaggedDot(const Use& use) {
  const auto& [dot, ragged_dims, group_dims] = use.attrs<RaggedDotAttrs>();
  ASSIGN_OR_RETURN(Shape shape, DotShape(use, dot, group_dims));
  const Shape& lhs = use.operand(0);
  RETURN_IF_ERROR(use.ExpectLength("lhs_ragged_dims", ragged_dims.size(), 1));
  RETURN_IF_ERROR(use.ExpectDimensions("lhs_ragged_dims", ragged_dims, lhs.rank()));
  RETURN_IF_ERROR(use.ExpectIntegers(2, "group sizes"));
  Dims free = Complement(Join(dot.lhs_batch_dims, dot.lhs_contracting_dims), lhs.rank());
  bool is_free = Contains(free, ragged_dims[0]);
  RETURN_IF_ERROR(use.ExpectLength("rhs_group_dims", group_dims.size(), is_free ? 1 : 0));

  // The sizes may differ along the batch, and along the dimensions of its kind before the ragged
  // one.
  Dims leading = Join(dot.lhs_batch_dims, is_free ? free : dot.lhs_contracting_dims);
  leading.resize(IndexOf(leading, ragged_dims[0]));
  const Shape& sizes = use.operand(2);
  int64_t groups = sizes.rank() > 0 ? sizes.dims.back() : 1;
  if (is_free) groups = use.operand(1).dims[group_dims[0]];
  if (sizes.dims != Dims{groups}) {
    RETURN_IF_ERROR(use.ExpectOperand(
        2, Shape::Array(sizes.type, Join(Pick(lhs.dims, leading), {groups})), "group sizes"));
  }
  if (!Contains(dot.lhs_contracting_dims, ragged_dims[0])) return shape;
  return Shape::Array(shape.type, Join({groups}, shape.dims));
}

absl::StatusOr<Shape> InferScaledDot(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, DotShape(use, use.attrs<DotAttrs>()));
  auto divides = [](int64_t blocks, int64_t size) {
    return blocks == 0 ? size == 0 : size % blocks == 0;
  };
  for (int64_t i : {0, 1}) {
    const Dims& blocks = use.operand(i + 2).dims;
    if (blocks.empty() || std::ranges::equal(blocks, use.operand(i).dims, divides)) continue;
    return use.Error("needs a scale in %s for each of some equal blocks of %s", use.Describe(i + 2),
                     use.Describe(i));
  }
  return shape;
}

absl::StatusOr<Shape> InferConvolution(const Use& encoded) {
  const auto& attrs = encoded.attrs<ConvolutionAttrs>();
  ASSIGN_OR_RETURN(Use use, WithDecodedFactors(encoded, attrs.encodings));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const ConvolutionLabels& labels = attrs.labels;
  const Shape& input = use.operand(0);
  const Shape& kernel = use.operand(1);
  int64_t rank = input.rank();
  if (kernel.rank() != rank) {
    return use.Error("convolves %s with %s, which differ in rank", use.Describe(0),
                     use.Describe(1));
  }
  RETURN_IF_ERROR(
      ExpectLabels(use, {labels.input_batch, labels.input_feature}, labels.input_spatial, rank));
  RETURN_IF_ERROR(ExpectLabels(use, {labels.kernel_input_feature, labels.kernel_output_feature},
                               labels.kernel_spatial, rank));
  RETURN_IF_ERROR(
      ExpectLabels(use, {labels.output_batch, labels.output_feature}, labels.output_spatial, rank));
  RETURN_IF_ERROR(ExpectGroupsFit(use, attrs));
  ASSIGN_OR_RETURN(Dims positions,
                   WindowPositions(use, attrs.window, Pick(input.dims, labels.input_spatial)));
  Dims dims(rank);
  dims[labels.output_batch] = input.dims[labels.input_batch] / attrs.batch_group_count;
  dims[labels.output_feature] = kernel.dims[labels.kernel_output_feature];
  for (size_t i = 0; i < positions.size(); ++i) {
    if (attrs.window[i].size != kernel.dims[labels.kernel_spatial[i]]) {
      return use.Error("has a window of size %d where the kernel %s has size %d",
                       attrs.window[i].size, use.Describe(1),
                       kernel.dims[labels.kernel_spatial[i]]);
    }
    dims[labels.output_spatial[i]] = positions[i];
  }
  ASSIGN_OR_RETURN(ElementType type, ProductType(use));
  return Shape::Array(type, dims);
}

absl::StatusOr<Shape> InferFft(const Use& use) {
  const auto& [fft_type, lengths] = use.attrs<FftAttrs>();
  const Shape& x = use.operand(0);
  bool from_real = fft_type == FftType::kRfft;
  if (from_real ? x.type != kF32 && x.type != kF64 : !IsComplex(x.type)) {
    return use.Error("transforms %s, but its `fft_type` takes %s", use.Describe(0),
                     from_real ? "f32 or f64" : "complex numbers");
  }
  RETURN_IF_ERROR(use.ExpectInRange("a number of transformed dimensions", std::ssize(lengths), 1,
                                    std::min<int64_t>(x.rank(), 3)));
  for (int64_t length : lengths) {
    RETURN_IF_ERROR(use.ExpectInRange("an `fft_length`", length, 0, kMaxElements));
  }
  Dims signal = Join(Dims(x.dims.begin(), x.dims.end() - std::ssize(lengths)), lengths);
  Dims half_spectrum = signal;
  half_spectrum.back() = lengths.back() == 0 ? 0 : lengths.back() / 2 + 1;
  bool to_real = fft_type == FftType::kIrfft;
  RETURN_IF_ERROR(use.ExpectOperand(0, Shape::Array(x.type, to_real ? half_spectrum : signal),
                                    "the input for its `fft_length`"));
  if (from_real) return Shape::Array(ComplexType(x.type), half_spectrum);
  return Shape::Array(to_real ? RealType(x.type) : x.type, signal);
}

absl::StatusOr<Shape> InferCholesky(const Use& use) {
  RETURN_IF_ERROR(ExpectSquareMatrices(use));
  return WithType(use.operand(0), use.operand(0).type);
}

absl::StatusOr<Shape> InferTriangularSolve(const Use& use) {
  RETURN_IF_ERROR(ExpectSquareMatrices(use));
  Shape b = WithType(use.operand(0), use.operand(0).type);
  int64_t free = b.rank() - (use.attrs<TriangularSolveAttrs>().left_side ? 1 : 2);
  if (use.operand(1).rank() == b.rank()) b.dims[free] = use.operand(1).dims[free];
  RETURN_IF_ERROR(use.ExpectOperand(1, b, "its right-hand side"));
  return b;
}

}  // namespace xjitc::shape_rules
