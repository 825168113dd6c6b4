#include "ir/definitions/padded_updates.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

struct Windows {
  Tensors starts;    // By dimension of the array: an s64 for each window.
  Dims update_dims;  // Likewise: the dimension of the updates that runs along it, or -1.
};

Tensor ScatterWindows(std::span<const Padded> arrays, std::span<const Padded> updates,
                      const Windows& windows, ComputationId combiner) {
  const Padded& array = arrays[0];
  Padded update = updates[0];
  for (const Padded& other : updates) {
    for (size_t d = 0; d < other.sizes.size(); ++d) {
      if (other.sizes[d].valid()) update.sizes[d] = other.sizes[d];
    }
  }
  Builder& builder = array.data.builder();
  ScatterAttrs attrs = {.scatter_dims_to_operand_dims = Sequence(0, array.data.rank()),
                        .to_apply = combiner};
  for (int64_t d = 0; d < array.data.rank(); ++d) {
    int64_t along = windows.update_dims[d];
    if (along >= 0 && PaddingStaysOutside(update, along, array, d)) {
      attrs.update_window_dims.push_back(along);
    } else {
      attrs.inserted_window_dims.push_back(d);
    }
  }
  Dims numbering = Complement(attrs.update_window_dims, update.data.rank());
  attrs.index_vector_dim = std::ssize(numbering);
  Dims grid = Join(Pick(update.data.dims(), numbering), {1});
  Dims old_numbering = Sequence(0, std::ssize(numbering));
  std::erase_if(old_numbering,
                [&](int64_t i) { return Contains(windows.update_dims, numbering[i]); });

  Tensor fits = Full(builder, kPred, grid, 1);
  Tensors parts;
  for (int64_t d = 0; d < array.data.rank(); ++d) {
    int64_t along = windows.update_dims[d];
    Tensor start = Broadcast(windows.starts[d], grid, old_numbering);
    Tensor room = array.Size(d) - (along >= 0 ? TensorOrNumber(update.Size(along)) : 1);
    fits = fits & (start >= 0);
    fits = fits & (start <= Convert(room, kS64));
    parts.push_back(Contains(numbering, along)
                        ? start + Iota(builder, kS64, grid, IndexOf(numbering, along))
                        : start);
  }
  Tensor outside = Scalar(builder, kS64, -1);
  for (Tensor& part : parts) part = Select(fits, part, outside);
  Padded indices = {Concatenate(parts, attrs.index_vector_dim), Pick(update.sizes, numbering)};
  Tensors operands;
  for (const Padded& x : arrays) operands.push_back(x.Unneeded());
  operands.push_back(indices.Masked(Sequence(0, std::ssize(numbering)), outside));
  for (const Padded& x : updates) operands.push_back(x.Unneeded());
  return builder.Op(kScatter, operands, attrs);
}

}  // namespace

bool PaddingStaysOutside(const Padded& update, int64_t d, const Padded& array, int64_t e) {
  return !update.sizes[d].valid() ||
         (array.sizes[e].valid() && array.sizes[e].id() == update.sizes[d].id() &&
          array.data.dim(e) == update.data.dim(d));
}

Tensor ScatterPadded(const Instruction& scatter, std::span<const Padded> inputs) {
  const auto& attrs = scatter.as<ScatterAttrs>();
  size_t count = inputs.size() / 2;
  Tensor indices = Convert(inputs[count].data, kS64);
  Builder& builder = indices.builder();
  if (attrs.index_vector_dim == indices.rank()) indices = ExpandDims(indices, indices.rank());
  Dims numbering = Complement({attrs.index_vector_dim}, indices.rank());
  Dims grid = Pick(indices.dims(), numbering);
  int64_t rank = inputs[0].data.rank();
  Windows windows = {Tensors(rank, Full(builder, kS64, grid, 0)), Dims(rank, -1)};
  for (int64_t i = 0; i < std::ssize(attrs.scatter_dims_to_operand_dims); ++i) {
    windows.starts[attrs.scatter_dims_to_operand_dims[i]] =
        Reshape(SliceInDim(indices, attrs.index_vector_dim, i, i + 1), grid);
  }
  for (size_t i = 0; i < attrs.input_batching_dims.size(); ++i) {
    windows.starts[attrs.input_batching_dims[i]] =
        Iota(builder, kS64, grid, IndexOf(numbering, attrs.scatter_indices_batching_dims[i]));
  }
  Dims along = Complement(Join(attrs.inserted_window_dims, attrs.input_batching_dims), rank);
  for (size_t i = 0; i < along.size(); ++i)
    windows.update_dims[along[i]] = attrs.update_window_dims[i];

  // Either the indices or the updates may be the ones that say how many windows there are.
  std::vector<Padded> updates(inputs.end() - std::ssize(inputs) / 2, inputs.end());
  Dims counted = Complement(attrs.update_window_dims, updates[0].data.rank());
  for (size_t i = 0; i < counted.size(); ++i) {
    Tensor& size = updates[0].sizes[counted[i]];
    if (!size.valid()) size = inputs[count].sizes[numbering[i]];
  }
  return ScatterWindows(inputs.first(count), updates, windows, attrs.to_apply);
}

Tensor UpdateSlicePadded(std::span<const Padded> inputs) {
  const Padded& array = inputs[0];
  const Padded& update = inputs[1];
  Windows windows = {.update_dims = Sequence(0, array.data.rank())};
  bool is_plain = true;
  for (int64_t d : windows.update_dims) {
    Tensor start = inputs.size() == 3 && inputs[2].data.rank() == 1 ? ElementOf(inputs[2].data, d)
                                                                    : inputs[2 + d].data;
    if (start.type() == kU64) start = Min(start, INT32_MAX);
    Tensor room = array.Size(d) - update.Size(d);
    windows.starts.push_back(Max(Min(Convert(start, kS64), Convert(room, kS64)), 0));
    is_plain &= PaddingStaysOutside(update, d, array, d);
  }
  if (is_plain) return DynamicUpdateSlice(array.Unneeded(), update.Unneeded(), windows.starts);
  Builder assign(array.data.builder().module(), "assign");
  assign.Parameter(Shape::Array(array.data.type()), "old");
  Tensor value = assign.Parameter(Shape::Array(array.data.type()), "new");
  return ScatterWindows(inputs.first(1), inputs.subspan(1, 1), windows, assign.Finish(value));
}

}  // namespace xjitc
