// Dots of all kinds, and convolution. Sums are in a wider type, and round to the result's once.

#include <algorithm>
#include <numeric>

#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"

namespace xjitc::interpreter {
namespace {

template <typename To, typename From>
std::vector<To> Converted(const std::vector<From>& values) {
  return std::vector<To>(values.begin(), values.end());
}

// Reads the operands as `T`, and lets `contract` compute in `Sum`.
template <typename T, typename Sum = T>
Literal ContractIn(const Shape& shape, const Literal& lhs, const Literal& rhs, auto contract) {
  return RoundValues(shape, Converted<T>(contract(Converted<Sum>(ReadValues<T>(lhs)),
                                                  Converted<Sum>(ReadValues<T>(rhs)))));
}

// Gives `contract` the values of both operands, as vectors of the kind that the result needs.
Literal Contract(const Shape& shape, const Literal& lhs, const Literal& rhs, auto contract) {
  if (shape.type == kC128) {
    return ContractIn<Complex, std::complex<long double>>(shape, lhs, rhs, contract);
  }
  if (shape.type == kC64) return ContractIn<Complex>(shape, lhs, rhs, contract);
  if (shape.type == kF64) return ContractIn<double, long double>(shape, lhs, rhs, contract);
  if (IsFloat(shape.type)) return ContractIn<double>(shape, lhs, rhs, contract);
  return ContractIn<uint64_t>(shape, ConvertArray(lhs, shape.type), ConvertArray(rhs, shape.type),
                              contract);
}

template <typename T>
void AddMultiple(T* sums, T factor, const T* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += factor * values[i];
}

// The dimensions of a dot's operands, in the orders (batch, free, contracting) for the first and
// (batch, contracting, group, free) for the second, and the sizes of those classes.
struct MatrixForm {
  MatrixForm(const DotAttrs& dot, const Dims& lhs, const Dims& rhs, const Dims& group = {}) {
    Dims lhs_free = Complement(Join(dot.lhs_batch_dims, dot.lhs_contracting_dims), std::ssize(lhs));
    lhs_order = Join(Join(dot.lhs_batch_dims, lhs_free), dot.lhs_contracting_dims);
    rhs_order = Join(Join(dot.rhs_batch_dims, dot.rhs_contracting_dims), group);
    Dims rhs_free = Complement(rhs_order, std::ssize(rhs));
    rhs_order = Join(rhs_order, rhs_free);
    batch = Product(Pick(lhs, dot.lhs_batch_dims));
    rows = Product(Pick(lhs, lhs_free));
    depth = Product(Pick(lhs, dot.lhs_contracting_dims));
    rhs_groups = Product(Pick(rhs, group));
    columns = Product(Pick(rhs, rhs_free));
  }

  Dims lhs_order, rhs_order;
  int64_t batch, rows, depth, rhs_groups, columns;
};

// Multiplies each element of `lhs` with a row of `rhs`. `groups`, unless it is empty, has the group
// of each such element. That picks a matrix of `rhs` if it has several, or else one of the result.
Literal Multiply(const Shape& shape, const MatrixForm& form, const Literal& lhs, const Literal& rhs,
                 const Dims& groups = {}, bool result_has_groups = false) {
  auto contract = [&]<typename T>(const std::vector<T>& a, const std::vector<T>& b) {
    std::vector<T> c(shape.element_count());
    if (c.empty()) return c;
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      int64_t group = groups.empty() ? 0 : groups[i];
      if (group == kNowhere) continue;
      int64_t row = i / form.depth;
      int64_t b_row = (row / form.rows * form.depth + i % form.depth) * form.rhs_groups;
      if (result_has_groups) row += group * form.batch * form.rows;
      if (!result_has_groups) b_row += group;
      AddMultiple(&c[row * form.columns], a[i], &b[b_row * form.columns], form.columns);
    }
    return c;
  };
  return Contract(shape, lhs.Transposed(form.lhs_order), rhs.Transposed(form.rhs_order), contract);
}

// The group of each element of the first operand, whose dimensions are in `order`.
Dims RaggedGroups(const Op& op, const Dims& order) {
  const auto& attrs = op.attrs<RaggedDotAttrs>();
  const Dims& dims = op.dims(0);
  int64_t ragged = attrs.lhs_ragged_dims[0];
  int64_t group_count = op.dims(2).back(), length = dims[ragged];
  // The sizes may vary along the batch, and along the dimensions of its kind before the ragged one.
  Dims leading = Contains(attrs.dot.lhs_contracting_dims, ragged)
                     ? Join(attrs.dot.lhs_batch_dims, attrs.dot.lhs_contracting_dims)
                     : order;
  leading.resize(op.dims(2).size() - 1);
  leading.push_back(ragged);

  Dims sizes = ReadIndices(op.operands[2]);
  Dims table(Product(Pick(dims, leading)), kNowhere);
  for (int64_t i = 0, end = 0; i < std::ssize(sizes); ++i) {
    int64_t begin = i % group_count == 0 ? 0 : end;
    end = std::clamp(begin + sizes[i], begin, length);
    std::fill_n(table.begin() + i / group_count * length + begin, end - begin, i % group_count);
  }
  Dims table_strides = RowMajorStrides(Pick(dims, leading));
  Dims strides(dims.size());
  for (size_t i = 0; i < leading.size(); ++i) strides[leading[i]] = table_strides[i];
  return Pick(table, BoxPositions(Pick(dims, order), Pick(strides, order)));
}

// Each element times the scale of its block.
Literal Scaled(const Literal& array, const Literal& scales) {
  const Dims &dims = array.shape().dims, &blocks = scales.shape().dims;
  Dims strides = RowMajorStrides(blocks);
  std::vector<Dims> terms(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) {
    for (int64_t i = 0; i < dims[d]; ++i) {
      terms[d].push_back(blocks.empty() ? 0 : i / (dims[d] / blocks[d]) * strides[d]);
    }
  }
  Literal factors = Take(scales, AllSums(terms), dims);
  Shape wide = Shape::Array(IsComplex(array.shape().type) ? kC128 : kF64, dims);
  return Contract(wide, array, factors, [](auto values, const auto& by) {
    for (size_t i = 0; i < values.size(); ++i) values[i] *= by[i];
    return values;
  });
}

}  // namespace

Literal Dot(const Op& op) {
  MatrixForm form(op.attrs<DotAttrs>(), op.dims(0), op.dims(1));
  return Multiply(op.shape(), form, op.operands[0], op.operands[1]);
}

Literal RaggedDot(const Op& op) {
  const auto& attrs = op.attrs<RaggedDotAttrs>();
  MatrixForm form(attrs.dot, op.dims(0), op.dims(1), attrs.rhs_group_dims);
  if (Contains(attrs.dot.lhs_batch_dims, attrs.lhs_ragged_dims[0])) {
    return Multiply(op.shape(), form, op.operands[0], op.operands[1]);
  }
  return Multiply(op.shape(), form, op.operands[0], op.operands[1],
                  RaggedGroups(op, form.lhs_order), attrs.rhs_group_dims.empty());
}

Literal ScaledDot(const Op& op) {
  MatrixForm form(op.attrs<DotAttrs>(), op.dims(0), op.dims(1));
  return Multiply(op.shape(), form, Scaled(op.operands[0], op.operands[2]),
                  Scaled(op.operands[1], op.operands[3]));
}

// Works on arrays with their features last: the input as (batch, space, feature), the kernel as
// (space, input feature, output feature), and the result as (space, batch, feature).
Literal Convolution(const Op& op) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& labels = attrs.labels;
  if (op.shape().element_count() == 0) return Literal(op.shape());
  Dims input_order = Join(Join({labels.input_batch}, labels.input_spatial), {labels.input_feature});
  Dims kernel_order =
      Join(labels.kernel_spatial, {labels.kernel_input_feature, labels.kernel_output_feature});
  Dims result_order = Join(labels.output_spatial, {labels.output_batch, labels.output_feature});
  Shape shape = Shape::Array(op.shape().type, Pick(op.shape().dims, result_order));

  Dims space = Pick(op.dims(0), labels.input_spatial), strides = RowMajorStrides(space);
  Dims places = Pick(op.shape().dims, labels.output_spatial);
  Dims tap_sizes = Pick(op.dims(1), labels.kernel_spatial);
  Dims tap_strides = RowMajorStrides(tap_sizes);
  int64_t first_tap = 0;
  for (size_t d = 0; d < tap_sizes.size(); ++d) {
    if (!attrs.window[d].reversal) continue;
    first_tap += (tap_sizes[d] - 1) * tap_strides[d];
    tap_strides[d] = -tap_strides[d];
  }
  Dims taps = BoxPositions(tap_sizes, tap_strides, first_tap);

  int64_t area = Product(space), input_features = op.dims(0)[labels.input_feature];
  int64_t depth = op.dims(1)[labels.kernel_input_feature];
  int64_t batch = op.shape().dims[labels.output_batch];
  int64_t features = op.shape().dims[labels.output_feature];
  // An output feature belongs to one group of each kind, and a run of them shares both.
  int64_t per_feature_group = features / attrs.feature_group_count;
  int64_t per_batch_group = features / attrs.batch_group_count;
  int64_t run = std::gcd(per_feature_group, per_batch_group);

  auto contract = [&]<typename T>(const std::vector<T>& input, const std::vector<T>& kernel) {
    std::vector<T> result(shape.element_count());
    Dims place(places.size());
    for (size_t first = 0; first < result.size(); first += batch * features) {
      Dims points = WindowPositions(attrs.window, space, strides, place);
      NextIndex(place, places);
      for (int64_t sum = 0; sum < batch * features; sum += run) {
        int64_t feature = sum % features;
        int64_t image = feature / per_batch_group * batch + sum / features;
        for (size_t t = 0; t < points.size(); ++t) {
          if (points[t] == kNowhere) continue;
          const T* x = input.data() + (image * area + points[t]) * input_features +
                       feature / per_feature_group * depth;
          const T* weights = kernel.data() + taps[t] * depth * features + feature;
          for (int64_t k = 0; k < depth; ++k) {
            AddMultiple(&result[first + sum], x[k], weights + k * features, run);
          }
        }
      }
    }
    return result;
  };
  Literal result = Contract(shape, op.operands[0].Transposed(input_order),
                            op.operands[1].Transposed(kernel_order), contract);
  return result.Transposed(InversePermutation(result_order));
}

}  // namespace xjitc::interpreter
