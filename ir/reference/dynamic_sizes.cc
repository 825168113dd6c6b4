#include "ir/reference/dynamic_sizes.h"

#include <algorithm>

#include "ir/hlo/shape_inference.h"
#include "ir/reference/positions.h"

namespace xjitc::interpreter {
namespace {

void CutToSmaller(Literal& a, int64_t a_dimension, Literal& b, int64_t b_dimension) {
  Dims a_dims = a.shape().dims, b_dims = b.shape().dims;
  a_dims[a_dimension] = b_dims[b_dimension] = std::min(a_dims[a_dimension], b_dims[b_dimension]);
  a = Resized(a, a_dims);
  b = Resized(b, b_dims);
}

void MakeOperandsAgree(const Instruction& op, std::vector<Literal>& operands) {
  if (op.opcode == kDot) {
    const auto& dot = op.as<DotAttrs>();
    Dims lhs = Join(dot.lhs_batch_dims, dot.lhs_contracting_dims);
    Dims rhs = Join(dot.rhs_batch_dims, dot.rhs_contracting_dims);
    for (size_t i = 0; i < lhs.size(); ++i) CutToSmaller(operands[0], lhs[i], operands[1], rhs[i]);
    return;
  }
  constexpr Opcode kAgreeing[] = {kMap, kReduce, kReduceWindow, kSort, kConcatenate};
  if (!IsElementwise(op.opcode) && std::ranges::count(kAgreeing, op.opcode) == 0) return;
  for (Literal& a : operands) {
    for (Literal& b : operands) {
      for (int64_t d = 0; d < std::min(a.shape().rank(), b.shape().rank()); ++d) {
        if (op.opcode == kConcatenate && d == op.as<DimensionsAttrs>().dimensions[0]) continue;
        CutToSmaller(a, d, b, d);
      }
    }
  }
}

// A reshape turns runs of dimensions into runs with as many elements. Where one run is short of its
// bound, the dynamic dimension of the other takes up the difference.
Dims ReshapedDims(const Dims& bounds, const Dims& live, const Shape& result) {
  Dims dims = result.dims;
  for (size_t i = 0, j = 0; i < bounds.size() && j < dims.size();) {
    int64_t first_i = i, first_j = j;
    int64_t from = bounds[i++], to = dims[j++];
    while (from != to && from * to != 0) from < to ? from *= bounds[i++] : to *= dims[j++];
    if (to == 0) break;
    int64_t taker = std::ranges::max(Sequence(first_j, j), {}, [&](int64_t d) {
      return std::pair(result.is_dynamic(d), dims[d] > 1);
    });
    dims[taker] = Product(Pick(live, Sequence(first_i, i))) / (to / dims[taker]);
  }
  return dims;
}

// Changes the sizes that `op` states to those that `operands` call for.
void Shrink(Instruction& op, const Dims& bounds, const std::vector<Literal>& operands) {
  const Dims& live = operands[0].shape().dims;
  if (op.opcode == kReshape) op.shape.dims = ReshapedDims(bounds, live, op.shape);
  for (size_t d = 0; d < live.size(); ++d) {
    auto fit = [&](int64_t& size) { size = std::min(size, live[d]); };
    if (op.opcode == kBroadcast && live[d] != bounds[d]) {
      fit(op.shape.dims[op.as<DimensionsAttrs>().dimensions[d]]);
    }
    if (op.opcode == kDynamicSlice) fit(op.as<DynamicSliceAttrs>().sizes[d]);
    if (op.opcode == kGather) fit(op.as<GatherAttrs>().slice_sizes[d]);
    if (op.opcode == kSlice) {
      fit(op.as<SliceAttrs>().slice[d].start);
      fit(op.as<SliceAttrs>().slice[d].limit);
    }
  }
}

}  // namespace

absl::StatusOr<Shape> LiveShape(const Module& module, const Instruction& instruction,
                                const std::vector<Shape>& bounds, std::vector<Literal>& operands) {
  MakeOperandsAgree(instruction, operands);
  Instruction live = instruction;
  Shrink(live, bounds[0].dims, operands);
  Computation holder;
  for (size_t i = 0; i < operands.size(); ++i) {
    live.operands[i] = holder.Append({.shape = operands[i].shape()});
  }
  return InferShape(module, holder, live);
}

Literal Resized(const Literal& array, const Dims& dims) {
  if (array.shape().dims == dims) return array;
  Dims origin(dims.size()), common = dims;
  for (size_t d = 0; d < dims.size(); ++d) common[d] = std::min(dims[d], array.shape().dims[d]);
  Literal result(Shape::Array(array.shape().type, dims));
  PutBox(result, origin, Box(array, origin, common));
  return result;
}

}  // namespace xjitc::interpreter
