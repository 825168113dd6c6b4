// Constants, broadcasts, and the operations that take sizes as operands. Where those sizes are
// known, each becomes its static form.

#include "frontend/stablehlo/converters.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "frontend/stablehlo/convert_ranged.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;

Results ConvertConstant(Op& op) {
  const Attribute* dense = op.Take("value");
  RETURN_IF_ERROR(op.Expect(0, 1));
  if (dense == nullptr || !dense->Is(Attribute::Kind::kDense))
    return op.Error("needs a dense array for its `value`");
  const Literal& value = dense->value;
  ASSIGN_OR_RETURN(Tensor constant, op.Emit(kConstant, {}, ConstantAttrs{value}, value.shape()));
  if (value.shape() == dense->shape) return Tensors{constant};
  return op.Split(op.Emit(kBroadcast, {constant}, {}, dense->shape.value_or(Shape())));
}

Results ConvertBroadcastInDim(Op& op) {
  Dims dimensions = op.Integers("broadcast_dimensions");
  RETURN_IF_ERROR(op.Expect(1, 1));
  return op.Split(BroadcastInDim(op, op.operands[0], op.results[0].dims, dimensions));
}

Results ConvertBroadcast(Op& op) {
  Dims added = op.Integers("broadcast_sizes");
  RETURN_IF_ERROR(op.Expect(1, 1));
  Dims sizes = Join(added, op.operands[0].dims());
  return op.Split(
      BroadcastInDim(op, op.operands[0], sizes, Sequence(std::ssize(added), std::ssize(sizes))));
}

Results ConvertGetDimensionSize(Op& op) {
  ASSIGN_OR_RETURN(Tensors size, ConvertTo(kGetDimensionSize, op));
  if (size[0].opcode() != kGetDimensionSize) return size;
  const Shape& shape = op.operands[0].shape();
  int64_t dimension = size[0].attrs<DimensionsAttrs>().dimensions[0];
  if (shape.is_dynamic(dimension)) return size;
  if (shape.dims[dimension] > INT32_MAX)
    return op.Error("asks for a size that does not fit in 32 bits");
  return Tensors{Scalar(op.frame(), kS32, shape.dims[dimension])};
}

// The last operands of an operation stand for these attributes of its static form. The name
// `result` is for the sizes of its last result.
struct DynamicForm {
  absl::string_view operation;
  absl::string_view static_form;
  absl::string_view attributes;
};

constexpr DynamicForm kDynamicForms[] = {
    {"stablehlo.dynamic_broadcast_in_dim", "stablehlo.broadcast_in_dim", "result"},
    {"stablehlo.dynamic_conv", "stablehlo.convolution", "padding"},
    {"stablehlo.dynamic_gather", "stablehlo.gather", "slice_sizes"},
    {"stablehlo.dynamic_iota", "stablehlo.iota", "result"},
    {"stablehlo.dynamic_pad", "stablehlo.pad",
     "edge_padding_low edge_padding_high interior_padding"},
    {"stablehlo.dynamic_reduce_window", "stablehlo.reduce_window",
     "window_dimensions window_strides base_dilations window_dilations padding"},
    {"stablehlo.dynamic_reshape", "stablehlo.reshape", "result"},
    {"stablehlo.dynamic_rng_bit_generator", "stablehlo.rng_bit_generator", "result"},
    {"stablehlo.dynamic_top_k", "chlo.top_k", "k"},
    {"stablehlo.real_dynamic_slice", "stablehlo.slice", "start_indices limit_indices strides"},
};

absl::Status TakeSizeOperands(Op& op, absl::string_view attributes) {
  std::vector<absl::string_view> names = absl::StrSplit(attributes, ' ');
  if (op.operands.size() < names.size() || op.results.empty())
    return op.Error("has too few operands or results");
  for (; !names.empty(); names.pop_back(), op.operands.pop_back()) {
    Tensor sizes = op.operands.back();
    Shape& result = op.results.back();
    if (names.back() != "result") {
      op.Set(names.back(), op.pool().Integers(op.KnownIntegers(sizes)));
    } else if (Contains(result.dims, Shape::kUnbounded) || result.dynamic_mask != 0 ||
               op.frame().Known(sizes) != nullptr) {
      result = Shape::Array(result.type, op.KnownIntegers(sizes));
    }
  }
  return op.status();
}

Results ConvertDynamicForm(Op& op) {
  const DynamicForm& form = *std::ranges::find(kDynamicForms, op.name, &DynamicForm::operation);
  if (auto ranged = ConvertRanged(op, std::ranges::count(form.attributes, ' ') + 1)) return *ranged;
  RETURN_IF_ERROR(TakeSizeOperands(op, form.attributes));
  op.name = std::string(form.static_form);
  return Convert(op);
}

Results ConvertRng(Op& op) {
  RETURN_IF_ERROR(TakeSizeOperands(op, "result"));
  return ConvertTo(kRng, op);
}

// Each element of a vector, or nothing if it is no vector of that length.
std::optional<Tensors> Elements(Tensor vector, int64_t length) {
  if (vector.dims() != Dims{length} || vector.shape().dynamic_mask != 0) return std::nullopt;
  Tensors elements;
  for (int64_t i = 0; i < length; ++i) elements.push_back(ElementOf(vector, i));
  return elements;
}

// Sizes that are not known can still be bounded.
Results ConvertDynamicReshape(Op& op) {
  RETURN_IF_ERROR(op.Expect(2, 1));
  const Shape& result = op.results[0];
  std::optional<Tensors> sizes = result.dynamic_mask != 0 && !op.frame().ranged()
                                     ? Elements(op.operands[1], result.rank())
                                     : std::nullopt;
  if (!sizes) return ConvertDynamicForm(op);
  for (Tensor& size : *sizes) size = xjitc::Convert(size, kS32);
  return op.Split(op.Emit(kDynamicReshape, Join({op.operands[0]}, *sizes), {}, result));
}

// Its start may be unknown, if its limit is that plus a known size.
Results ConvertRealDynamicSlice(Op& op) {
  RETURN_IF_ERROR(op.Expect(4, 1));
  Tensor start = op.operands[1];
  Tensor limit = op.operands[2];
  if (Facts facts = op.frame().FactsOf(start); facts.value || !facts.elements.empty())
    return ConvertDynamicForm(op);
  Dims sizes = op.results[0].dims;
  for (int side = 0; side < 2 && limit.opcode() == kAdd; ++side) {
    if (limit.operand(side).id() != start.id()) continue;
    if (op.frame().ranged() && op.KnownIntegers(op.operands[3]) == Dims(sizes.size(), 1)) {
      Tensors operands =
          std::exchange(op.operands, {op.operands[0], start, limit.operand(1 - side)});
      std::string name = std::exchange(op.name, "stablehlo.dynamic_slice");
      if (auto ranged = ConvertRanged(op, 1)) return *ranged;
      std::tie(op.operands, op.name) = std::pair(operands, name);
    }
    sizes = op.KnownIntegers(limit.operand(1 - side));
  }
  std::optional<Tensors> starts = Elements(start, op.operands[0].rank());
  if (!starts || Contains(sizes, Shape::kUnbounded) ||
      op.KnownIntegers(op.operands[3]) != Dims(sizes.size(), 1)) {
    return ConvertDynamicForm(op);  // Which says what is not known.
  }
  return op.Split(
      op.Emit(kDynamicSlice, Join({op.operands[0]}, *starts), DynamicSliceAttrs{sizes}));
}

// A gather along `dim`, whose first `batch_dims` dimensions go with those of the index.
Results ConvertIndexSelect(Op& op) {
  int64_t dimension = op.Integer("dim");
  int64_t batch_rank = op.Integer("batch_dims");
  RETURN_IF_ERROR(op.Expect(2, 1));
  Tensor x = op.operands[0];
  int64_t index_rank = op.operands[1].rank();
  if (dimension < 0) dimension += x.rank();
  if (batch_rank < 0) batch_rank += index_rank;
  if (batch_rank < 0 || batch_rank > std::min(dimension, index_rank) || dimension >= x.rank()) {
    return op.Error("has a `dim` or `batch_dims` that its operands lack");
  }
  int64_t after_index = dimension + index_rank - batch_rank;
  GatherAttrs attrs = {
      .offset_dims = Join(Sequence(batch_rank, dimension),
                          Sequence(after_index, after_index + x.rank() - dimension - 1)),
      .collapsed_slice_dims = {dimension},
      .start_index_map = {dimension},
      .operand_batching_dims = Sequence(0, batch_rank),
      .start_indices_batching_dims = Sequence(0, batch_rank),
      .index_vector_dim = index_rank,
      .slice_sizes = x.dims()};
  for (int64_t i : Join(Sequence(0, batch_rank), {dimension}))
    attrs.slice_sizes[i] = std::min<int64_t>(x.dim(i), 1);
  return op.Split(op.Emit(kGather, op.operands, attrs));
}

constexpr Converter kConverters[] = {
    {"chlo.constant", ConvertConstant},
    {"sdy.constant", ConvertConstant},
    {"stablehlo.broadcast", ConvertBroadcast},
    {"stablehlo.broadcast_in_dim", ConvertBroadcastInDim},
    {"stablehlo.constant", ConvertConstant},
    {"stablehlo.dynamic_broadcast_in_dim", ConvertDynamicForm},
    {"stablehlo.dynamic_conv", ConvertDynamicForm},
    {"stablehlo.dynamic_gather", ConvertDynamicForm},
    {"stablehlo.dynamic_iota", ConvertDynamicForm},
    {"stablehlo.dynamic_pad", ConvertDynamicForm},
    {"stablehlo.dynamic_reduce_window", ConvertDynamicForm},
    {"stablehlo.dynamic_reshape", ConvertDynamicReshape},
    {"stablehlo.dynamic_rng_bit_generator", ConvertDynamicForm},
    {"stablehlo.dynamic_top_k", ConvertDynamicForm},
    {"stablehlo.get_dimension_size", ConvertGetDimensionSize},
    {"stablehlo.real_dynamic_slice", ConvertRealDynamicSlice},
    {"stablehlo.rng", ConvertRng},
    {"stablehlo.torch_index_select", ConvertIndexSelect},
};

}  // namespace

absl::StatusOr<Tensor> BroadcastInDim(Op& op, Tensor x, const Dims& sizes, const Dims& dimensions) {
  Shape result = Shape::Array(x.type(), sizes);
  if (result.rank() == std::ssize(op.results[0].dims))
    result.dynamic_mask = op.results[0].dynamic_mask;
  auto is_inside = [&](int64_t dimension) { return dimension >= 0 && dimension < result.rank(); };
  if (std::ssize(dimensions) != x.rank() || !std::ranges::all_of(dimensions, is_inside)) {
    return op.Emit(kBroadcast, {x}, DimensionsAttrs{dimensions},
                   result);  // Which says what is wrong.
  }
  Dims kept;
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (x.dim(i) != 1 || sizes[dimensions[i]] == 1) kept.push_back(i);
  }
  if (std::ssize(kept) < x.rank()) {
    ASSIGN_OR_RETURN(x, op.Emit(kReshape, {x}, {}, Shape::Array(x.type(), Pick(x.dims(), kept))));
  }
  return op.Emit(kBroadcast, {x}, DimensionsAttrs{Pick(dimensions, kept)}, result);
}

std::span<const Converter> ShapeConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
