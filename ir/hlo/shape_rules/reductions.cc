// The shape rules of reductions, windows, scans, sorts and batch normalization.

#include <algorithm>

#include "ir/hlo/shape_rules/rules.h"

namespace xjitc::shape_rules {
namespace {

// The operands are arrays of one size, then an initial value for each.
absl::Status ExpectReduction(const Use& use, ComputationId reducer) {
  int64_t count = use.operand_count() / 2;
  if (count == 0 || use.operand_count() % 2 != 0) {
    return use.Error("needs some arrays, then an initial value for each");
  }
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  for (int64_t i = 0; i < count; ++i) {
    RETURN_IF_ERROR(use.ExpectSameDims(0, i));
    RETURN_IF_ERROR(
        use.ExpectOperand(count + i, Shape::Array(use.operand(i).type), "an initial value"));
  }
  return use.ExpectCombiner("to_apply", reducer, count);
}

// An array like `shape` for each of the first `count` operands, with that operand's type.
Shape ResultPerOperand(const Use& use, int64_t count, const Shape& shape) {
  std::vector<Shape> results;
  for (int64_t i = 0; i < count; ++i) results.push_back(WithType(shape, use.operand(i).type));
  return OneOrTuple(std::move(results));
}

// Checks the first `count` operands of a batch norm, and gives the shape of one value per feature.
absl::StatusOr<Shape> FeatureShape(const Use& use, int64_t count) {
  const Shape& x = use.operand(0);
  if (!IsFloat(x.type)) return use.Error("normalizes %s, which holds no floats", use.Describe(0));
  Dims feature = {use.attrs<BatchNormAttrs>().feature_index};
  RETURN_IF_ERROR(use.ExpectDimensions("feature_index", feature, x.rank()));
  Shape shape = PickDimensions(x, feature);
  for (int64_t i = 1; i < count; ++i) {
    RETURN_IF_ERROR(use.ExpectOperand(i, shape, "a value for each feature"));
  }
  return shape;
}

}  // namespace

absl::StatusOr<Shape> InferReduce(const Use& use) {
  const auto& attrs = use.attrs<ReduceAttrs>();
  RETURN_IF_ERROR(ExpectReduction(use, attrs.to_apply));
  const Shape& x = use.operand(0);
  RETURN_IF_ERROR(use.ExpectDimensions("dimensions", attrs.dimensions, x.rank()));
  return ResultPerOperand(use, use.operand_count() / 2,
                          PickDimensions(x, Complement(attrs.dimensions, x.rank())));
}

absl::StatusOr<Shape> InferReduceWindow(const Use& use) {
  const auto& attrs = use.attrs<ReduceWindowAttrs>();
  RETURN_IF_ERROR(ExpectReduction(use, attrs.to_apply));
  Shape shape = use.operand(0);
  ASSIGN_OR_RETURN(shape.dims, WindowPositions(use, attrs.window, shape.dims));
  return ResultPerOperand(use, use.operand_count() / 2, shape);
}

absl::StatusOr<Shape> InferSelectAndScatter(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const auto& attrs = use.attrs<SelectAndScatterAttrs>();
  const Shape& x = use.operand(0);
  ASSIGN_OR_RETURN(Dims positions, WindowPositions(use, attrs.window, x.dims));
  RETURN_IF_ERROR(use.ExpectOperand(1, Shape::Array(x.type, positions), "a value for each window"));
  RETURN_IF_ERROR(use.ExpectOperand(2, Shape::Array(x.type), "its initial value"));
  RETURN_IF_ERROR(use.ExpectScalarFunction("select", attrs.select, {x.type, x.type}, {kPred}));
  RETURN_IF_ERROR(use.ExpectCombiner("scatter", attrs.scatter, 1));
  return WithType(x, x.type);
}

// `to_apply` takes a slice of each input and the carries, and gives a slice of each output and the
// next carries.
absl::StatusOr<Shape> InferScan(const Use& use) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(1));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const auto& attrs = use.attrs<ScanAttrs>();
  RETURN_IF_ERROR(
      use.ExpectInRange("`num_carries`", attrs.num_carries, 0, use.operand_count() - 1));
  int64_t input_count = use.operand_count() - attrs.num_carries;
  std::vector<Shape> parameters = use.operands();
  for (int64_t i = 0; i < input_count; ++i) {
    const Shape& input = use.operand(i);
    ASSIGN_OR_RETURN(int64_t along, use.OnlyDimension(attrs.dimensions, input.rank()));
    if (input.dims[along] != use.operand(0).dims[along]) {
      return use.Error("scans %s and %s, which differ in length", use.Describe(0), use.Describe(i));
    }
    parameters[i] = PickDimensions(input, Complement({along}, input.rank()));
  }
  ASSIGN_OR_RETURN(Shape step, use.CallResult("to_apply", attrs.to_apply, parameters));
  std::vector<Shape> results = step.is_tuple() ? step.elements : std::vector{step};
  int64_t output_count = std::ssize(results) - attrs.num_carries;
  if (output_count < 0 || !std::equal(results.begin() + output_count, results.end(),
                                      parameters.begin() + input_count)) {
    return use.Error("needs the carries last from its `to_apply`, but gets %s", step.ToString());
  }
  int64_t along = attrs.dimensions[0];
  for (int64_t i = 0; i < output_count; ++i) {
    if (!results[i].is_array() || results[i].rank() < along) {
      return use.Error("cannot stack %s along dimension %d", results[i].ToString(), along);
    }
    results[i] = Shape::Array(results[i].type, results[i].dims);
    results[i].dims.insert(results[i].dims.begin() + along, use.operand(0).dims[along]);
  }
  return use.declared() == Shape::Tuple(results) ? use.declared() : OneOrTuple(results);
}

absl::StatusOr<Shape> InferSort(const Use& use) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(1));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const auto& attrs = use.attrs<SortAttrs>();
  RETURN_IF_ERROR(use.OnlyDimension(attrs.dimensions, use.operand(0).rank()).status());
  std::vector<ElementType> pairs;
  for (int64_t i = 0; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectSameDims(0, i));
    pairs.insert(pairs.end(), 2, use.operand(i).type);
  }
  RETURN_IF_ERROR(use.ExpectScalarFunction("to_apply", attrs.to_apply, pairs, {kPred}));
  return ResultPerOperand(use, use.operand_count(), use.operand(0));
}

absl::StatusOr<Shape> InferTopK(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  Shape values = WithType(use.operand(0), use.operand(0).type);
  if (values.rank() == 0 || IsComplex(values.type)) {
    return use.Error("needs rows of real numbers, but gets %s", use.Describe(0));
  }
  RETURN_IF_ERROR(use.ExpectInRange("a row length", values.dims.back(), 0, INT32_MAX));
  RETURN_IF_ERROR(use.ExpectInRange("a `k`", use.attrs<TopKAttrs>().k, 0, values.dims.back()));
  values.dims.back() = use.attrs<TopKAttrs>().k;
  return Shape::Tuple({values, WithType(values, kS32)});
}

absl::StatusOr<Shape> InferBatchNormTraining(const Use& use) {
  ASSIGN_OR_RETURN(Shape features, FeatureShape(use, 3));
  return Shape::Tuple({WithType(use.operand(0), features.type), features, features});
}

absl::StatusOr<Shape> InferBatchNormInference(const Use& use) {
  ASSIGN_OR_RETURN(Shape features, FeatureShape(use, 5));
  return WithType(use.operand(0), features.type);
}

absl::StatusOr<Shape> InferBatchNormGrad(const Use& use) {
  RETURN_IF_ERROR(FeatureShape(use, 4).status());
  RETURN_IF_ERROR(use.ExpectOperand(4, use.operand(0), "the gradient of its result"));
  return InferBatchNormTraining(use);
}

}  // namespace xjitc::shape_rules
