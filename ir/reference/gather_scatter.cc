// Gather and scatter. Both relate an array of slices to windows of an operand, one for each vector
// of start indices; they differ in direction, and in what becomes of a window out of bounds.

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"
#include "ir/reference/scalar_function.h"

namespace xjitc::interpreter {
namespace {

enum class OutOfBounds : uint8_t { kClamp, kSkip };

// For each element of an array of slices of `slices_dims`, its position in the operand.
Dims OperandPositions(const GatherAttrs& attrs, const Dims& operand_dims, const Literal& indices,
                      const Dims& slices_dims, OutOfBounds out_of_bounds) {
  Dims positions(Product(slices_dims), kNowhere);
  if (positions.empty() || Product(operand_dims) == 0) return positions;
  Dims index_dims = indices.shape().dims;
  if (attrs.index_vector_dim == std::ssize(index_dims)) index_dims.push_back(1);
  Dims batch_dimensions = Complement({attrs.index_vector_dim}, std::ssize(index_dims));
  Dims batch_sizes = Pick(index_dims, batch_dimensions);
  Dims values = ReadIndices(indices);
  Dims vectors = PositionsAlong(index_dims, batch_dimensions);
  int64_t component_stride = RowMajorStrides(index_dims)[attrs.index_vector_dim];

  Dims strides = RowMajorStrides(operand_dims);
  Dims window_dimensions = Complement(Join(attrs.collapsed_slice_dims, attrs.operand_batching_dims),
                                      std::ssize(operand_dims));
  Dims window =
      BoxPositions(Pick(slices_dims, attrs.offset_dims), Pick(strides, window_dimensions));
  Dims within_slice = PositionsAlong(slices_dims, attrs.offset_dims);
  Dims slices = PositionsAlong(slices_dims, Complement(attrs.offset_dims, std::ssize(slices_dims)));

  Dims batch(batch_sizes.size());
  for (size_t slice = 0; slice < slices.size(); ++slice, NextIndex(batch, batch_sizes)) {
    int64_t first = 0;
    bool is_inside = true;
    for (size_t i = 0; i < attrs.start_index_map.size(); ++i) {
      int64_t d = attrs.start_index_map[i];
      int64_t start = values[vectors[slice] + i * component_stride];
      int64_t last_start = operand_dims[d] - std::max<int64_t>(attrs.slice_sizes[d], 1);
      int64_t clamped = std::clamp<int64_t>(start, 0, last_start);
      is_inside &= clamped == start;
      first += clamped * strides[d];
    }
    if (!is_inside && out_of_bounds == OutOfBounds::kSkip) continue;
    for (size_t i = 0; i < attrs.operand_batching_dims.size(); ++i) {
      first += batch[IndexOf(batch_dimensions, attrs.start_indices_batching_dims[i])] *
               strides[attrs.operand_batching_dims[i]];
    }
    for (size_t i = 0; i < window.size(); ++i) {
      positions[slices[slice] + within_slice[i]] = first + window[i];
    }
  }
  return positions;
}

}  // namespace

Literal Gather(const Op& op) {
  if (Product(op.dims(0)) == 0) return Literal(op.shape());
  Dims positions = OperandPositions(op.attrs<GatherAttrs>(), op.dims(0), op.operands[1],
                                    op.shape().dims, OutOfBounds::kClamp);
  return Take(op.operands[0], positions, op.shape().dims);
}

Literal Scatter(const Op& op) {
  const auto& attrs = op.attrs<ScatterAttrs>();
  size_t count = op.operands.size() / 2;
  const Dims& update_dims = op.dims(count + 1);
  Dims positions =
      OperandPositions(AsGather(attrs, std::ssize(op.dims(0)), update_dims), op.dims(0),
                       op.operands[count], update_dims, OutOfBounds::kSkip);
  std::vector<Elements> targets, updates;
  for (size_t i = 0; i < count; ++i) {
    targets.push_back(ReadElements(op.operands[i]));
    updates.push_back(ReadElements(op.operands[count + 1 + i]));
  }
  ScalarFunction combine(op.caller, attrs.to_apply);
  for (size_t update = 0; update < positions.size(); ++update) {
    if (positions[update] == kNowhere) continue;
    for (size_t i = 0; i < count; ++i) {
      combine.argument(i) = targets[i][positions[update]];
      combine.argument(count + i) = updates[i][update];
    }
    combine.Call();
    for (size_t i = 0; i < count; ++i) targets[i][positions[update]] = combine.result(i);
  }
  std::vector<Literal> results;
  for (size_t i = 0; i < count; ++i) {
    results.push_back(MakeArray(op.operands[i].shape().type, op.dims(0), targets[i]));
  }
  return op.Pack(std::move(results));
}

}  // namespace xjitc::interpreter
