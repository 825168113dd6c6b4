#include "ir/definitions/padded_arrays.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

// A run of dimensions.
struct Run {
  // Whether its live elements come before all others.
  bool IsDense() const {
    auto outer = std::ranges::find_if(dims, [](int64_t size) { return size > 1; }) - dims.begin();
    return std::ranges::none_of(sizes | std::views::drop(outer + 1), &Tensor::valid);
  }
  TensorOrNumber Size(size_t d, ElementType type) const {
    return sizes[d].valid() ? TensorOrNumber(Convert(sizes[d], type)) : dims[d];
  }

  Dims dims;
  Sizes sizes;
};

Run RunOf(const Dims& dims, const Sizes& sizes, int64_t begin, int64_t end) {
  return {Pick(dims, Sequence(begin, end)), Subrange(sizes, begin, end)};
}

// For each element of `to`, where it lies in `from`.
Tensor Positions(Builder& builder, const Run& from, const Run& to) {
  ElementType type = IndexType(std::max(Product(from.dims), Product(to.dims)));
  Tensor ordinal = Full(builder, type, to.dims, 0);
  for (size_t d = 0; d < to.dims.size(); ++d) {
    ordinal = ordinal * to.Size(d, type);
    ordinal = ordinal + Iota(builder, type, to.dims, static_cast<int64_t>(d));
  }
  if (from.IsDense()) return ordinal;
  Dims strides = RowMajorStrides(from.dims);
  Tensor position = FullLike(ordinal, 0);
  for (size_t d = from.dims.size() - 1; d > 0; --d) {
    position = position + ordinal % from.Size(d, type) * strides[d];
    ordinal = ordinal / from.Size(d, type);
  }
  return position + ordinal * strides[0];
}

}  // namespace

Padded Padded::Of(Tensor x) {
  if (x.opcode() != kSetDimensionSize) return {x, Sizes(x.rank())};
  Padded padded = Of(x.operand(0));
  int64_t d = x.attrs<DimensionsAttrs>().dimensions[0];
  Tensor size = x.operand(1);
  bool is_whole =
      size.opcode() == kConstant && size.attrs<ConstantAttrs>().literal.GetInteger(0) == x.dim(d);
  padded.sizes[d] = is_whole ? Tensor() : size;
  return padded;
}

Tensor Padded::Size(int64_t d) const {
  return sizes[d].valid() ? sizes[d] : Scalar(data.builder(), kS32, data.dim(d));
}

bool Padded::IsDynamic() const { return std::ranges::any_of(sizes, &Tensor::valid); }

Tensor Padded::Masked(const Dims& dimensions, Tensor filler) const {
  Tensor masked = data;
  for (int64_t d : dimensions) {
    if (!sizes[d].valid()) continue;
    masked = Select(Iota(data.builder(), kS32, data.dims(), d) < sizes[d], masked, filler);
  }
  return masked;
}

Tensor Padded::Unneeded(const Dims& dimensions) const {
  // No work is saved on these, and a loop must see which of its state it updates or leaves alone.
  constexpr Opcode kInMemory[] = {kParameter, kGetTupleElement, kDynamicUpdateSlice, kScatter};
  if (std::ranges::count(kInMemory, data.opcode()) > 0 ||
      std::ranges::none_of(Pick(sizes, dimensions), &Tensor::valid)) {
    return data;
  }
  return Masked(dimensions, Uninitialized(data.builder(), Shape::Array(data.type())));
}

Tensor AttachSizes(Tensor results, const Sizes& sizes) {
  Tensors arrays = Unpack(results);
  for (Tensor& array : arrays) {
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      if (!sizes[d].valid()) continue;
      array = array.builder().Op(kSetDimensionSize, {array, sizes[d]}, DimensionsAttrs{{d}});
    }
  }
  return PackLike(results, arrays);
}

// Each run of dimensions between two seams is a plain reshape, or else a gather.
Tensor Regroup(const Padded& x, const Dims& dims, const Sizes& sizes, const Seams& seams) {
  Builder& builder = x.data.builder();
  const Dims& bounds = x.data.dims();
  if (Product(dims) == 0 || Product(bounds) == 0) {
    return Zeros(builder, Shape::Array(x.data.type(), dims));
  }
  Tensor data = x.data;
  int64_t before = 1;
  auto [i, j] = Seams::value_type();
  for (auto [next_i, next_j] : Join(seams, {{x.data.rank(), std::ssize(dims)}})) {
    Run from = RunOf(bounds, x.sizes, std::exchange(i, next_i), next_i);
    Run to = RunOf(dims, sizes, std::exchange(j, next_j), next_j);
    int64_t count = Product(to.dims);
    if (!from.IsDense() || !to.IsDense() || Product(from.dims) != count) {
      if (data.id() == x.data.id()) data = x.Unneeded();
      int64_t after = data.shape().element_count() / before / Product(from.dims);
      GatherAttrs gather = {.offset_dims = {0, std::ssize(to.dims) + 1},
                            .collapsed_slice_dims = {1},
                            .start_index_map = {1},
                            .index_vector_dim = std::ssize(to.dims),
                            .slice_sizes = {before, 1, after}};
      data = Reshape(data, {before, Product(from.dims), after});
      data = builder.Op(kGather, {data, Positions(builder, from, to)}, gather);
    }
    before *= count;
  }
  return Reshape(data, dims);
}

Tensor LimitStarts(Tensor indices, const GatherAttrs& attrs, const Tensors& limits) {
  for (int64_t i = 0; i < std::ssize(attrs.start_index_map); ++i) {
    Tensor limit = limits[attrs.start_index_map[i]];
    if (!limit.valid()) continue;
    if (BitWidth(indices.type()) < 32) indices = Convert(indices, kS32);
    Tensor limited = Min(indices, Convert(Max(limit, 0), indices.type()));
    if (attrs.start_index_map.size() == 1) return limited;
    Tensor part = Iota(indices.builder(), kS32, indices.dims(), attrs.index_vector_dim);
    indices = Select(Eq(part, i), limited, indices);
  }
  return indices;
}

}  // namespace xjitc
