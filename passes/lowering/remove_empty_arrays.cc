#include "passes/lowering/remove_empty_arrays.h"

#include <algorithm>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

bool IsEmpty(const Shape& shape) { return shape.is_array() && Contains(shape.dims, 0); }
bool HasElements(const Shape& shape) { return shape.is_array() && !IsEmpty(shape); }

// An index vector may have no components. It then becomes a zero, for a new dimension of size 1.
Tensor ZeroIndices(Tensor indices, int64_t index_vector_dim) {
  Dims dims = indices.dims();
  dims[index_vector_dim] = 1;
  return Full(indices.builder(), kS32, dims, 0);
}

Tensor GatherWithoutIndices(Tensor op) {
  GatherAttrs attrs = op.attrs<GatherAttrs>();
  int64_t last = op.operand(0).rank();
  attrs.start_index_map = {last};
  attrs.collapsed_slice_dims.push_back(last);
  attrs.slice_sizes.push_back(1);
  Tensor indices = ZeroIndices(op.operand(1), attrs.index_vector_dim);
  return op.builder().Op(kGather, {ExpandDims(op.operand(0), last), indices}, attrs);
}

Tensor ScatterWithoutIndices(Tensor op, Tensors operands, int64_t count) {
  ScatterAttrs attrs = op.attrs<ScatterAttrs>();
  const Dims& dims = op.operand(0).dims();
  int64_t last = std::ssize(dims);
  attrs.scatter_dims_to_operand_dims = {last};
  attrs.inserted_window_dims.push_back(last);
  for (int64_t i = 0; i < count; ++i) operands[i] = ExpandDims(operands[i], last);
  operands[count] = ZeroIndices(operands[count], attrs.index_vector_dim);
  Tensors results = Unpack(op.builder().Op(kScatter, operands, attrs));
  for (Tensor& result : results) result = Reshape(result, dims);
  return Pack(results);
}

// For an op whose result has elements, though an operand has none.
std::optional<Tensor> DropEmptyOperands(Tensor op) {
  Tensors operands = op.operands();
  int64_t half = std::ssize(operands) / 2;
  switch (op.opcode()) {
    case kReduce:
    case kReduceWindow: {
      Dims dims = op.shape().Leaves()[0].dims;
      Tensors results = Subrange(operands, half, 2 * half);
      for (Tensor& result : results) result = Broadcast(result, dims);
      return Pack(results);
    }
    case kPad:
      return Broadcast(operands[1], op.dims());
    case kConcatenate:
      std::erase_if(operands, [](Tensor part) { return IsEmpty(part.shape()); });
      return Concatenate(operands, op.attrs<DimensionsAttrs>().dimensions[0]);
    case kDynamicUpdateSlice:
      return operands[0];
    case kScatter:
      if (IsEmpty(operands.back().shape())) return Pack(Subrange(operands, 0, half));
      return ScatterWithoutIndices(op, operands, half);
    case kGather:
      if (IsEmpty(operands[0].shape())) return Zeros(op.builder(), op.shape());
      return GatherWithoutIndices(op);
    case kDot:
    case kRaggedDot:
    case kScaledDot:
    case kConvolution:
    case kFft:
      return Zeros(op.builder(), op.shape());
    default:
      return std::nullopt;
  }
}

// A dimension that a gather drops may have a slice size of 0, and is read as if it were 1.
bool HasEmptySlice(const Instruction& op) {
  return op.opcode == kGather && Contains(op.as<GatherAttrs>().slice_sizes, 0);
}

std::optional<Tensor> RemoveEmpty(Tensor op) {
  constexpr Opcode kKept[] = {kParameter, kConstant, kMakeTuple, kRngBitGenerator};
  if (std::ranges::count(kKept, op.opcode()) > 0) return std::nullopt;
  if (AnySubshape(op.shape(), IsEmpty) && !AnySubshape(op.shape(), HasElements)) {
    if (HasEffect(op.builder().module(), op.instruction())) return std::nullopt;
    return Zeros(op.builder(), op.shape());
  }
  if (HasEmptySlice(op.instruction()) && !IsEmpty(op.operand(0).shape())) {
    GatherAttrs attrs = op.attrs<GatherAttrs>();
    std::ranges::replace(attrs.slice_sizes, 0, 1);
    Tensor gather = op.builder().Op(kGather, op.operands(), attrs);
    return RemoveEmpty(gather).value_or(gather);
  }
  if (std::ranges::none_of(op.operands(), IsEmpty, &Tensor::shape)) return std::nullopt;
  return DropEmptyOperands(op);
}

}  // namespace

absl::Status RemoveEmptyArrays(Module& module, const PassOptions& /*options*/) {
  ForEachComputation(module, [&](ComputationId id) {
    auto makes_empty = [](const Instruction& op) {
      return AnySubshape(op.shape, IsEmpty) || HasEmptySlice(op);
    };
    if (std::ranges::any_of(module[id].instructions, makes_empty)) {
      RewriteComputation(module, id, RemoveEmpty);
    }
  });
  return absl::OkStatus();
}

}  // namespace xjitc
