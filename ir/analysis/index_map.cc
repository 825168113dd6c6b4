#include "ir/analysis/index_map.h"

#include <algorithm>

namespace xjitc {
namespace {

// Appends the position in an array of `size` elements that `padded` stands for, once `low` elements
// are put before it and `step` - 1 between neighbours.
void Unpad(Access& access, int64_t dimension, const IndexExpr& padded, int64_t size, int64_t low,
           int64_t step) {
  IndexExpr dilated = padded - low;
  access.bounds.push_back({dilated, (size - 1) * step});
  if (step > 1) access.bounds.push_back({dilated % step, 0});
  access.index[dimension] = dilated / step;
}

void ApplyWindow(Access& access, int64_t dimension, const WindowDimension& window, int64_t size,
                 const IndexExpr& output, const IndexExpr& tap) {
  Unpad(access, dimension, output * window.stride + tap * window.window_dilation, size,
        window.padding_low, window.base_dilation);
}

Access ConcatenateAccess(const Computation& computation, const Instruction& concatenate,
                         int operand, const Index& result) {
  int64_t dimension = concatenate.as<DimensionsAttrs>().dimensions[0];
  auto size_of = [&](InstId part) { return computation[part].shape.dims[dimension]; };
  int64_t size = size_of(concatenate.operands[operand]);
  Access access{result};
  // Equal parts are all read at the same index, so that they can share what they have in common.
  if (std::ranges::all_of(concatenate.operands, [&](InstId id) { return size_of(id) == size; })) {
    access.index[dimension] = result[dimension] % size;
    if (std::ranges::count(concatenate.operands, concatenate.operands[0]) <
        std::ssize(concatenate.operands)) {
      access.bounds.push_back({result[dimension] / size - operand, 0});
    }
    return access;
  }
  int64_t offset = 0;
  for (int i = 0; i < operand; ++i) offset += size_of(concatenate.operands[i]);
  Unpad(access, dimension, result[dimension], size, offset, 1);
  return access;
}

// Where element `at` of the gathered array lies in an operand of `dims`. The starts are operand
// `indices` of `op`, which is a gather or the scatter that mirrors it.
Index GatherIndex(const Computation& computation, const Instruction& op, int indices,
                  const GatherAttrs& attrs, const Dims& dims, const Index& at,
                  StartReader read_start) {
  Index in_indices = Pick(at, Complement(attrs.offset_dims, std::ssize(at)));
  bool has_vector = attrs.index_vector_dim < computation[op.operands[indices]].shape.rank();
  if (has_vector) in_indices.emplace(in_indices.begin() + attrs.index_vector_dim);
  Dims along =
      Complement(Join(attrs.collapsed_slice_dims, attrs.operand_batching_dims), std::ssize(dims));
  Index index(dims.size());
  for (size_t i = 0; i < along.size(); ++i) index[along[i]] = at[attrs.offset_dims[i]];
  for (size_t i = 0; i < attrs.operand_batching_dims.size(); ++i) {
    index[attrs.operand_batching_dims[i]] = in_indices[attrs.start_indices_batching_dims[i]];
  }
  for (int64_t i = 0; i < std::ssize(attrs.start_index_map); ++i) {
    int64_t d = attrs.start_index_map[i];
    if (has_vector) in_indices[attrs.index_vector_dim] = i;
    index[d] = index[d] + read_start(indices, in_indices, dims[d] - attrs.slice_sizes[d]);
  }
  return index;
}

// `index` moved by the starts that the operands from `first_start` on hold.
Index Shifted(Index index, const Dims& whole, const Dims& part, int first_start,
              StartReader read_start) {
  for (int i = 0; i < std::ssize(index); ++i) {
    if (whole[i] > part[i])
      index[i] = index[i] + read_start(first_start + i, {}, whole[i] - part[i]);
  }
  return index;
}

Index DotIndex(const Instruction& dot, int operand, int64_t rank, const Index& result,
               const Index& reduced) {
  const auto& attrs = dot.as<DotAttrs>();
  const Dims& batch = operand == 0 ? attrs.lhs_batch_dims : attrs.rhs_batch_dims;
  const Dims& contracting = operand == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims;
  Dims free = Complement(Join(batch, contracting), rank);
  size_t first_free = operand == 0 ? batch.size() : result.size() - free.size();
  Index index(rank);
  for (size_t i = 0; i < batch.size(); ++i) index[batch[i]] = result[i];
  for (size_t i = 0; i < contracting.size(); ++i) index[contracting[i]] = reduced[i];
  for (size_t i = 0; i < free.size(); ++i) index[free[i]] = result[first_free + i];
  return index;
}

// `reduced` is a position in the window, then an input feature of the group.
Access ConvolutionAccess(const Instruction& convolution, int operand, const Dims& dims,
                         const Index& result, const Index& reduced) {
  const auto& attrs = convolution.as<ConvolutionAttrs>();
  const ConvolutionLabels& labels = attrs.labels;
  const IndexExpr& feature = result[labels.output_feature];
  Access access{Index(dims.size())};
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    const WindowDimension& window = attrs.window[i];
    if (operand == 0) {
      int64_t d = labels.input_spatial[i];
      ApplyWindow(access, d, window, dims[d], result[labels.output_spatial[i]], reduced[i]);
    } else {
      access.index[labels.kernel_spatial[i]] =
          window.reversal ? IndexExpr(window.size - 1) - reduced[i] : reduced[i];
    }
  }
  if (operand == 1) {
    access.index[labels.kernel_input_feature] = reduced.back();
    access.index[labels.kernel_output_feature] = feature;
    return access;
  }
  // Where the group of this output feature starts along input dimension `d`.
  auto group_start = [&](int64_t d, int64_t groups) {
    return feature / (convolution.shape.dims[labels.output_feature] / groups) * (dims[d] / groups);
  };
  access.index[labels.input_feature] =
      group_start(labels.input_feature, attrs.feature_group_count) + reduced.back();
  access.index[labels.input_batch] =
      group_start(labels.input_batch, attrs.batch_group_count) + result[labels.output_batch];
  return access;
}

// Runs of dimensions that hold the same elements on both sides are taken one by one. Under a `pad`
// or a `concatenate` a position may be out of range, and would otherwise carry into its neighbours.
Index ReshapeIndex(const Index& index, const Dims& from, const Dims& to) {
  if (Product(to) == 0) return Index(to.size());
  Index result(to.size());
  for (int64_t i = 0, j = 0; j < std::ssize(to);) {
    if (to[j] == 1) {
      ++j;
      continue;
    }
    Dims sources;
    Dims targets = {j++};
    while (Product(Pick(from, sources)) != Product(Pick(to, targets))) {
      if (Product(Pick(from, sources)) > Product(Pick(to, targets))) {
        targets.push_back(j++);
      } else if (from[i++] > 1) {
        sources.push_back(i - 1);
      }
    }
    Index run =
        Delinearize(Linearize(Pick(index, sources), Pick(from, sources)), Pick(to, targets));
    std::ranges::move(run, result.begin() + targets[0]);
  }
  return result;
}

Index ViewIndex(const Instruction& view, const Dims& dims, Index index) {
  switch (view.opcode) {
    case kReshape:
      return ReshapeIndex(index, view.shape.dims, dims);
    case kTranspose:
      return Pick(index, InversePermutation(view.as<DimensionsAttrs>().dimensions));
    case kBroadcast:
      index = Pick(index, view.as<DimensionsAttrs>().dimensions);
      for (size_t i = 0; i < dims.size(); ++i) index[i] = dims[i] == 1 ? 0 : index[i];
      return index;
    case kReverse:
      for (int64_t d : view.as<DimensionsAttrs>().dimensions) {
        index[d] = IndexExpr(dims[d] - 1) - index[d];
      }
      return index;
    default:
      for (size_t i = 0; i < dims.size(); ++i) {
        const SliceDimension& range = view.as<SliceAttrs>().slice[i];
        index[i] = index[i] * range.stride + range.start;
      }
      return index;
  }
}

}  // namespace

bool IsReduction(Opcode opcode) {
  return opcode == kReduce || opcode == kReduceWindow || opcode == kDot || opcode == kConvolution;
}

Dims ReducedDims(const Computation& computation, const Instruction& instruction) {
  auto dims_of = [&](int operand) { return computation[instruction.operands[operand]].shape.dims; };
  auto sizes_of = [](const Window& window) {
    Dims sizes;
    for (const WindowDimension& dimension : window) sizes.push_back(dimension.size);
    return sizes;
  };
  switch (instruction.opcode) {
    case kReduce: {
      Dims dimensions = instruction.as<ReduceAttrs>().dimensions;
      std::ranges::sort(dimensions);
      return Pick(dims_of(0), dimensions);
    }
    case kReduceWindow:
      return sizes_of(instruction.as<ReduceWindowAttrs>().window);
    case kDot:
      return Pick(dims_of(0), instruction.as<DotAttrs>().lhs_contracting_dims);
    case kConvolution: {
      const auto& attrs = instruction.as<ConvolutionAttrs>();
      return Join(sizes_of(attrs.window), {dims_of(1)[attrs.labels.kernel_input_feature]});
    }
    default:
      return {};
  }
}

bool UnpacksWords(const Computation& computation, const Instruction& instruction) {
  if (instruction.opcode != kBitcastConvert) return false;
  int bits = BitWidth(instruction.shape.type);
  return computation[instruction.operands[0]].shape.type == kU32 && (bits == 2 || bits == 4);
}

const Shape& FirstResult(const Instruction& instruction) {
  return instruction.shape.is_tuple() ? instruction.shape.elements[0] : instruction.shape;
}

Access OperandAccess(const Computation& computation, const Instruction& instruction, int operand,
                     const Index& result, const Index& reduced, StartReader read_start) {
  const Dims& dims = FirstResult(computation[instruction.operands[operand]]).dims;
  int64_t rank = std::ssize(dims);
  if (rank == 0) return {};
  if (IsView(instruction.opcode)) return {ViewIndex(instruction, dims, result)};
  Access access{Index(rank)};
  switch (instruction.opcode) {
    case kPad:
      for (int64_t d = 0; d < rank; ++d) {
        const PadDimension& pad = instruction.as<PadAttrs>().padding[d];
        Unpad(access, d, result[d], dims[d], pad.low, pad.interior + 1);
      }
      return access;
    case kConcatenate:
      return ConcatenateAccess(computation, instruction, operand, result);
    case kDynamicSlice:
      return {Shifted(result, dims, instruction.shape.dims, 1, read_start)};
    case kDynamicUpdateSlice: {
      if (operand == 0) return {result};
      Index starts = UpdateTarget(computation, instruction, Index(rank), read_start);
      for (int64_t d = 0; d < rank; ++d) Unpad(access, d, result[d] - starts[d], dims[d], 0, 1);
      return access;
    }
    case kGather:
      return {GatherIndex(computation, instruction, 1, instruction.as<GatherAttrs>(), dims, result,
                          read_start)};
    case kReduce: {
      auto kept = result.begin();
      auto gone = reduced.begin();
      for (int64_t d = 0; d < rank; ++d) {
        access.index[d] = Contains(instruction.as<ReduceAttrs>().dimensions, d) ? *gone++ : *kept++;
      }
      return access;
    }
    case kReduceWindow:
      for (int64_t d = 0; d < rank; ++d) {
        const WindowDimension& window = instruction.as<ReduceWindowAttrs>().window[d];
        ApplyWindow(access, d, window, dims[d], result[d], reduced[d]);
      }
      return access;
    case kBitcastConvert:
      return {Pick(result, Sequence(0, rank))};
    case kDot:
      return {DotIndex(instruction, operand, rank, result, reduced)};
    case kConvolution:
      return ConvolutionAccess(instruction, operand, dims, result, reduced);
    default:
      return {result};
  }
}

GatherAttrs AsGather(const ScatterAttrs& scatter, int64_t rank, const Dims& update_dims) {
  Dims slice_sizes(rank, 1);
  Dims window = Complement(Join(scatter.inserted_window_dims, scatter.input_batching_dims), rank);
  for (size_t i = 0; i < window.size(); ++i) {
    slice_sizes[window[i]] = update_dims[scatter.update_window_dims[i]];
  }
  return {.offset_dims = scatter.update_window_dims,
          .collapsed_slice_dims = scatter.inserted_window_dims,
          .start_index_map = scatter.scatter_dims_to_operand_dims,
          .operand_batching_dims = scatter.input_batching_dims,
          .start_indices_batching_dims = scatter.scatter_indices_batching_dims,
          .index_vector_dim = scatter.index_vector_dim,
          .slice_sizes = slice_sizes};
}

Index UpdateTarget(const Computation& computation, const Instruction& instruction,
                   const Index& update, StartReader read_start) {
  if (instruction.opcode == kScatter) {
    const Shape& array = FirstResult(instruction);
    GatherAttrs mirror = AsGather(instruction.as<ScatterAttrs>(), array.rank(),
                                  computation[instruction.operands.back()].shape.dims);
    int indices = static_cast<int>(instruction.operands.size() / 2);
    return GatherIndex(computation, instruction, indices, mirror, array.dims, update, read_start);
  }
  return Shifted(update, instruction.shape.dims, computation[instruction.operands[1]].shape.dims, 2,
                 read_start);
}

}  // namespace xjitc
