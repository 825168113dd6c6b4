#include "passes/layout/op_axes.h"

#include <algorithm>
#include <utility>

#include "ir/analysis/index_map.h"
#include "ir/calls/routines.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/common/both_ways.h"
#include "passes/layout/axis_graph.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxPoolSize = 8;

// A dimension survives a reshape if as many elements come before it on both sides.
Dims ReshapeAxes(const Dims& from, const Dims& to) {
  Dims axes(from.size(), kNoAxis);
  size_t axis = 0;
  int64_t before_from = 1;
  int64_t before_to = 1;
  for (size_t d = 0; d < from.size(); before_from *= from[d++]) {
    while (axis < to.size() && (before_to < before_from || to[axis] == 1)) before_to *= to[axis++];
    if (axis < to.size() && before_to == before_from && to[axis] == from[d])
      axes[d] = static_cast<int64_t>(axis);
  }
  return axes;
}

// The result's dimensions come first, then the contracted ones.
std::vector<Dims> DotAxes(const DotAttrs& dot, int64_t lhs_rank, int64_t rhs_rank, int64_t rank) {
  int64_t next_free = std::ssize(dot.lhs_batch_dims);
  auto of_side = [&](int64_t side_rank, const Dims& batch, const Dims& contracted) {
    Dims axes;
    for (int64_t d = 0; d < side_rank; ++d) {
      axes.push_back(Contains(batch, d)        ? IndexOf(batch, d)
                     : Contains(contracted, d) ? rank + IndexOf(contracted, d)
                                               : next_free++);
    }
    return axes;
  };
  return {of_side(lhs_rank, dot.lhs_batch_dims, dot.lhs_contracting_dims),
          of_side(rhs_rank, dot.rhs_batch_dims, dot.rhs_contracting_dims)};
}

// Of the array and of the indices, when the axes are the `rank` dimensions of the windows.
std::pair<Dims, Dims> GatherAxes(const GatherAttrs& gather, int64_t indices_rank, int64_t rank) {
  Dims indices = Complement(gather.offset_dims, rank);
  if (gather.index_vector_dim < indices_rank)
    indices.insert(indices.begin() + gather.index_vector_dim, kNoAxis);
  Dims array(gather.slice_sizes.size(), kNoAxis);
  Dims along = Complement(Join(gather.collapsed_slice_dims, gather.operand_batching_dims),
                          std::ssize(array));
  for (size_t i = 0; i < along.size(); ++i) array[along[i]] = gather.offset_dims[i];
  for (size_t i = 0; i < gather.operand_batching_dims.size(); ++i)
    array[gather.operand_batching_dims[i]] = indices[gather.start_indices_batching_dims[i]];
  return {array, indices};
}

// Where dimensions go when `last` moves to the end.
Dims Moved(const Dims& dimensions, int64_t last, int64_t rank) {
  return Pick(InversePermutation(OrderWithLast(last, rank)), dimensions);
}

template <typename T>
std::vector<T> Reordered(const std::vector<T>& values, int64_t last) {
  return Pick(values, OrderWithLast(last, std::ssize(values)));
}

Shape Reordered(Shape shape, int64_t last) {
  for (Shape& element : shape.elements) element = Reordered(element, last);
  return shape.is_array() ? Shape::Array(shape.type, Reordered(shape.dims, last)) : shape;
}

GatherAttrs ReorderGather(GatherAttrs gather, const Dims& array, const Dims& indices, int64_t axis,
                          int64_t rank) {
  int64_t in_array = DimensionOf(array, axis);
  int64_t in_indices = DimensionOf(indices, axis);
  for (Dims* list :
       {&gather.collapsed_slice_dims, &gather.start_index_map, &gather.operand_batching_dims}) {
    *list = Moved(*list, in_array, std::ssize(array));
  }
  gather.slice_sizes = Reordered(gather.slice_sizes, in_array);
  gather.start_indices_batching_dims =
      Moved(gather.start_indices_batching_dims, in_indices, std::ssize(indices));
  if (gather.index_vector_dim < std::ssize(indices))
    gather.index_vector_dim = Moved({gather.index_vector_dim}, in_indices, std::ssize(indices))[0];
  gather.offset_dims = Moved(gather.offset_dims, axis, rank);
  std::ranges::sort(gather.offset_dims);
  int64_t pair = DimensionOf(gather.operand_batching_dims, std::ssize(array) - 1);
  gather.operand_batching_dims = Reordered(gather.operand_batching_dims, pair);
  gather.start_indices_batching_dims = Reordered(gather.start_indices_batching_dims, pair);
  gather.indices_are_sorted = false;
  return gather;
}

ScatterAttrs ReorderScatter(ScatterAttrs scatter, const OpAxes& axes, int64_t axis) {
  const Dims& array = axes.operands[0];
  GatherAttrs mirror =
      ReorderGather(AsGather(scatter, std::ssize(array), axes.extents), array,
                    axes.operands[axes.operands.size() / 2], axis, std::ssize(axes.extents));
  scatter.update_window_dims = mirror.offset_dims;
  scatter.inserted_window_dims = mirror.collapsed_slice_dims;
  scatter.scatter_dims_to_operand_dims = mirror.start_index_map;
  scatter.input_batching_dims = mirror.operand_batching_dims;
  scatter.scatter_indices_batching_dims = mirror.start_indices_batching_dims;
  scatter.index_vector_dim = mirror.index_vector_dim;
  scatter.indices_are_sorted = false;
  return scatter;
}

// A `dot` puts its batch first, so one that has it last is written as a sum of products.
Tensor SumWithBatchLast(const OpAxes& axes, int64_t axis, const Tensors& operands) {
  int64_t rank = std::ssize(axes.extents);
  Tensors factors;
  for (size_t i = 0; i < 2; ++i) {
    const Dims& own = axes.operands[i];
    factors.push_back(Broadcast(operands[i], Reordered(axes.extents, axis),
                                Moved(Reordered(own, DimensionOf(own, axis)), axis, rank)));
  }
  return Reduce(kAdd, factors[0] * factors[1], Sequence(std::ssize(axes.result) - 1, rank - 1));
}

Tensor ReorderDot(const Instruction& op, const OpAxes& axes, int64_t axis, Tensors operands) {
  DotAttrs dot = op.as<DotAttrs>();
  if (axis < std::ssize(dot.lhs_batch_dims)) return SumWithBatchLast(axes, axis, operands);
  std::vector<Dims> sides;
  for (const Dims& own : axes.operands) sides.push_back(Reordered(own, DimensionOf(own, axis)));
  // The free dimensions of the right operand come last.
  if (!Contains(sides[1], axis)) {
    std::swap(operands[0], operands[1]);
    std::swap(sides[0], sides[1]);
    std::ranges::reverse(dot.operand_precision);
  }
  Dims batch = Sequence(0, std::ssize(dot.lhs_batch_dims));
  Dims contracted = Sequence(std::ssize(axes.result), std::ssize(axes.extents));
  Dims made = batch;  // The axis of each dimension of the new result.
  auto describe = [&](const Dims& side, Dims& batch_dims, Dims& contracting_dims) {
    for (size_t i = 0; i < batch.size(); ++i) batch_dims[i] = IndexOf(side, batch[i]);
    for (size_t i = 0; i < contracted.size(); ++i)
      contracting_dims[i] = IndexOf(side, contracted[i]);
    made = Join(made, Pick(side, Complement(Join(batch_dims, contracting_dims), std::ssize(side))));
  };
  describe(sides[0], dot.lhs_batch_dims, dot.lhs_contracting_dims);
  describe(sides[1], dot.rhs_batch_dims, dot.rhs_contracting_dims);
  Tensor product = Reissue(operands[0].builder(), op, operands, dot,
                           Shape::Array(op.shape.type, Pick(axes.extents, made)));
  return Transpose(product, Pick(InversePermutation(made),
                                 Reordered(axes.result, DimensionOf(axes.result, axis))));
}

Attrs ReorderAttrs(const Instruction& op, const OpAxes& axes, int64_t axis) {
  int64_t rank = std::ssize(axes.extents);
  Attrs attrs = op.attrs;
  if (auto* list = std::get_if<DimensionsAttrs>(&attrs)) {
    bool maps_operand = op.opcode == kBroadcast || op.opcode == kTranspose;
    const Dims& own = axes.operands[0];
    list->dimensions =
        Moved(maps_operand ? Reordered(own, DimensionOf(own, axis)) : list->dimensions, axis, rank);
    if (op.opcode == kTranspose) list->dimensions = InversePermutation(list->dimensions);
  } else if (auto* slice = std::get_if<SliceAttrs>(&attrs)) {
    slice->slice = Reordered(slice->slice, axis);
  } else if (auto* pad = std::get_if<PadAttrs>(&attrs)) {
    pad->padding = Reordered(pad->padding, axis);
  } else if (auto* part = std::get_if<DynamicSliceAttrs>(&attrs)) {
    part->sizes = Reordered(part->sizes, axis);
  } else if (auto* reduce = std::get_if<ReduceAttrs>(&attrs)) {
    reduce->dimensions = Moved(reduce->dimensions, axis, rank);
  } else if (auto* pool = std::get_if<ReduceWindowAttrs>(&attrs)) {
    pool->window = Reordered(pool->window, axis);
  } else if (auto* gather = std::get_if<GatherAttrs>(&attrs)) {
    *gather = ReorderGather(*gather, axes.operands[0], axes.operands[1], axis, rank);
  } else if (auto* scatter = std::get_if<ScatterAttrs>(&attrs)) {
    *scatter = ReorderScatter(*scatter, axes, axis);
  }
  return attrs;
}

}  // namespace

OpAxes AxesOfOp(const Module& module, const Computation& computation, const Instruction& op) {
  auto shape_of = [&](size_t i) -> const Shape& { return computation[op.operands[i]].shape; };
  auto along = [](const Dims& dims) {
    Dims all = Sequence(0, std::ssize(dims));
    return OpAxes{dims, all, {all}, all};
  };
  auto is_plain = [](const Shape& shape) { return shape.is_array() && shape.element_count() > 0; };
  if (!std::ranges::all_of(op.operands, [&](InstId id) { return is_plain(computation[id].shape); }))
    return {};
  if (CallsRoutine(op) && CanTakeBatchLast(op, computation.TupleOf(op.operands).elements)) {
    OpAxes axes = {{shape_of(0).dims[0]}, {0}, {}, {0}};
    axes.operands.assign(op.operands.size(), {0, kNoAxis, kNoAxis});
    return axes;
  }
  if (!is_plain(op.shape) && op.opcode != kReduce && op.opcode != kScatter) return {};
  OpAxes axes = along(FirstResult(op).dims);
  size_t count = op.operands.size();
  switch (op.opcode) {
    case kSlice:
    case kDynamicSlice:
    case kPad:
    case kReverse:
    case kCopy:
      return axes;
    case kReduceWindow: {
      // A long window is a scan or a filter, whose own axis makes good vectors.
      const Window& window = op.as<ReduceWindowAttrs>().window;
      auto is_long = [](const WindowDimension& d) { return d.size > kMaxPoolSize; };
      if (std::ranges::any_of(window, is_long)) return {};
      std::erase_if(axes.movable, [&](int64_t axis) { return window[axis] != WindowDimension(); });
      return axes;
    }
    case kBroadcast:
      axes.operands = {op.as<DimensionsAttrs>().dimensions};
      return axes;
    case kTranspose:
      axes.operands = {InversePermutation(op.as<DimensionsAttrs>().dimensions)};
      return axes;
    case kReshape:
      axes.operands = {ReshapeAxes(shape_of(0).dims, op.shape.dims)};
      std::erase_if(axes.movable, [&](int64_t axis) { return !Contains(axes.operands[0], axis); });
      return axes;
    case kDynamicUpdateSlice:
      axes.extents = shape_of(1).dims;
      axes.operands.push_back(axes.result);
      return axes;
    case kReduce: {
      const auto& reduce = op.as<ReduceAttrs>();
      axes = along(shape_of(0).dims);
      axes.operands.assign(count / 2, axes.result);
      axes.result = Complement(reduce.dimensions, shape_of(0).rank());
      // A reducer that is not known to commute keeps its order.
      if (reduce.dimensions.size() > 1 && !MatchCombiner(module[reduce.to_apply]))
        axes.movable = axes.result;
      return axes;
    }
    case kDot:
      axes.extents = Join(axes.extents, ReducedDims(computation, op));
      if (op.shape.type == kPred || std::ssize(axes.extents) > kMaxRank) return {};
      if (IsReadBothWays(computation, op.operands[0]) ||
          IsReadBothWays(computation, op.operands[1]))
        return {};
      axes.movable = Sequence(0, std::ssize(axes.extents));
      axes.operands =
          DotAxes(op.as<DotAttrs>(), shape_of(0).rank(), shape_of(1).rank(), op.shape.rank());
      return axes;
    case kGather: {
      auto [array, indices] = GatherAxes(op.as<GatherAttrs>(), shape_of(1).rank(), op.shape.rank());
      axes.operands = {array, indices};
      return axes;
    }
    case kScatter: {
      const Shape& updates = shape_of(count - 1);
      auto [array, indices] =
          GatherAxes(AsGather(op.as<ScatterAttrs>(), shape_of(0).rank(), updates.dims),
                     shape_of(count / 2).rank(), updates.rank());
      axes = along(updates.dims);
      axes.operands.assign(count, axes.result);
      std::fill_n(axes.operands.begin(), count / 2, array);
      axes.operands[count / 2] = indices;
      // Along any other axis, updates could meet, and their order would change.
      std::erase_if(axes.movable, [&](int64_t axis) { return !Contains(array, axis); });
      axes.result = array;
      return axes;
    }
    default:
      axes.operands.assign(count, axes.result);
      bool keeps_rank = op.opcode == kConcatenate ||
                        (IsElementwise(op.opcode) && shape_of(0).dims == op.shape.dims);
      return keeps_rank || IsUninitialized(op) ? axes : OpAxes();
  }
}

Dims OrderWithLast(int64_t last, int64_t rank) {
  return last == kNoAxis ? Sequence(0, rank) : Join(Complement({last}, rank), {last});
}

Tensor WithAxisLast(Builder& builder, const Instruction& op, const OpAxes& axes, int64_t axis,
                    const Tensors& operands) {
  if (op.opcode == kDot) return ReorderDot(op, axes, axis, operands);
  Tensors inputs = operands;
  if (op.opcode == kDynamicSlice || op.opcode == kDynamicUpdateSlice) {
    auto starts = inputs.end() - std::ssize(axes.extents);
    std::rotate(starts + axis, starts + axis + 1, inputs.end());
  }
  Instruction moved = op;
  if (CallsRoutine(op)) moved.backend_config += absl::StrCat(" ", kBatchLastOption);
  return Reissue(builder, moved, inputs, ReorderAttrs(op, axes, axis),
                 Reordered(op.shape, DimensionOf(axes.result, axis)));
}

}  // namespace xjitc
