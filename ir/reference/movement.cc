// Ops that rearrange elements, or their bits, without computing on them.

#include <algorithm>

#include "ir/hlo/layout.h"
#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"

namespace xjitc::interpreter {
namespace {

// The operands from `first` on, clamped so that a box of `sizes` stays inside operand 0.
Dims ClampedStarts(const Op& op, size_t first, const Dims& sizes) {
  Dims starts;
  for (size_t i = first; i < op.operands.size(); ++i) {
    starts = Join(std::move(starts), ReadIndices(op.operands[i]));
  }
  for (size_t d = 0; d < sizes.size(); ++d) {
    starts[d] = std::clamp<int64_t>(starts[d], 0, op.dims(0)[d] - sizes[d]);
  }
  return starts;
}

// Reads the elements of `array`, packed with the first in the lowest bits, as those of `shape`.
Literal Repack(const Literal& array, const Shape& shape) {
  int from = StoredWidth(array.shape().type), to = StoredWidth(shape.type);
  if (from % 8 == 0 && to % 8 == 0 && shape.type != kPred) return array.Reinterpret(shape);
  Literal result(shape);
  std::span<const std::byte> source = array.bytes();
  std::span<std::byte> target = result.mutable_bytes();
  // An element narrower than a byte has a byte of its own.
  int source_bits = std::min(from, 8), target_bits = std::min(to, 8);
  for (int64_t bit = 0; bit < shape.element_count() * to; ++bit) {
    std::byte value = source[bit / source_bits] >> bit % source_bits & std::byte{1};
    target[bit / target_bits] |= value << (shape.type == kPred ? 0 : bit % target_bits);
  }
  return result;
}

}  // namespace

Literal Iota(const Op& op) {
  const Dims& dims = op.shape().dims;
  Dims steps(dims.size());
  steps[op.attrs<IotaAttrs>().iota_dimension] = 1;
  Literal counts = Literal::FromVector(Shape::Array(kS64, dims), BoxPositions(dims, steps));
  return ConvertArray(counts, op.shape().type);
}

Literal Broadcast(const Op& op) {
  const Dims& dimensions = op.attrs<DimensionsAttrs>().dimensions;
  Dims source_strides = RowMajorStrides(op.dims(0));
  Dims strides(op.shape().rank());
  for (size_t d = 0; d < dimensions.size(); ++d) {
    if (op.dims(0)[d] != 1) strides[dimensions[d]] = source_strides[d];
  }
  return Take(op.operands[0], BoxPositions(op.shape().dims, strides), op.shape().dims);
}

Literal Reverse(const Op& op) {
  const Dims& dims = op.dims(0);
  Dims strides = RowMajorStrides(dims);
  int64_t first = 0;
  for (int64_t d : op.attrs<DimensionsAttrs>().dimensions) {
    first += (dims[d] - 1) * strides[d];
    strides[d] = -strides[d];
  }
  return Take(op.operands[0], BoxPositions(dims, strides, first), dims);
}

Literal Slice(const Op& op) {
  const Dims& dims = op.shape().dims;
  Dims strides = RowMajorStrides(op.dims(0));
  int64_t first = 0;
  for (size_t d = 0; d < dims.size(); ++d) {
    const SliceDimension& slice = op.attrs<SliceAttrs>().slice[d];
    first += slice.start * strides[d];
    strides[d] *= dims[d] > 1 ? slice.stride : 0;
  }
  return Take(op.operands[0], BoxPositions(dims, strides, first), dims);
}

Literal Pad(const Op& op) {
  const Dims& dims = op.shape().dims;
  Literal result = Filled(op.operands[1], dims);
  if (op.operands[0].shape().element_count() == 0) return result;
  Dims strides = RowMajorStrides(dims);
  std::vector<Dims> terms(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) {
    const PadDimension& padding = op.attrs<PadAttrs>().padding[d];
    for (int64_t i = 0; i < op.dims(0)[d]; ++i) {
      int64_t index = padding.low + i * (padding.interior + 1);
      terms[d].push_back(index >= 0 && index < dims[d] ? index * strides[d] : kNowhere);
    }
  }
  Put(result, AllSums(terms), op.operands[0]);
  return result;
}

Literal Concatenate(const Op& op) {
  int64_t along = op.attrs<DimensionsAttrs>().dimensions[0];
  Literal result(op.shape());
  Dims starts(op.shape().rank());
  for (const Literal& part : op.operands) {
    PutBox(result, starts, part);
    starts[along] += part.shape().dims[along];
  }
  return result;
}

Literal DynamicSlice(const Op& op) {
  return Box(op.operands[0], ClampedStarts(op, 1, op.shape().dims), op.shape().dims);
}

Literal DynamicUpdateSlice(const Op& op) {
  Literal result = op.operands[0];
  PutBox(result, ClampedStarts(op, 2, op.dims(1)), op.operands[1]);
  return result;
}

Literal BitcastConvert(const Op& op) { return Repack(op.operands[0], op.shape()); }

absl::StatusOr<Literal> Bitcast(const Op& op) {
  const Shape& from = op.operands[0].shape();
  const Shape& to = op.shape();
  if (!from.is_array() || !to.is_array() ||
      from.element_count() * StoredWidth(from.type) != to.element_count() * StoredWidth(to.type)) {
    return ErrorAt(op.instruction, "reads %s as %s, which has another size", from.ToString(),
                   to.ToString());
  }
  Literal memory = op.operands[0].Transposed(MemoryOrder(from));
  Dims order = MemoryOrder(to);
  return Repack(memory, Shape::Array(to.type, Pick(to.dims, order)))
      .Transposed(InversePermutation(order));
}

}  // namespace xjitc::interpreter
