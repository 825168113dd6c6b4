// Turns gathers and scatters into slices and updates, where their indices allow. JAX writes even
// `x[2:5]` with strides, `x[i, j]` and `x.at[1:-1].set(u)` in the general form.

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/values.h"
#include "passes/common/scalar_computations.h"
#include "passes/simplify/constant_folder.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxInspectedIndices = 1 << 16;

// What the two ops have in common: windows of an array, one for each index vector.
struct Windows {
  static Windows OfGather(Tensor op) {
    const auto& attrs = op.attrs<GatherAttrs>();
    return {op.operand(0),
            op.operand(1),
            attrs.index_vector_dim,
            attrs.start_index_map,
            attrs.slice_sizes,
            attrs.offset_dims,
            op.dims()};
  }

  static Windows OfScatter(Tensor op) {
    const auto& attrs = op.attrs<ScatterAttrs>();
    Tensors operands = op.operands();
    Tensor array = operands[0], updates = operands.back();
    return {array,
            operands[operands.size() / 2],
            attrs.index_vector_dim,
            attrs.scatter_dims_to_operand_dims,
            AsGather(attrs, array.rank(), updates.dims()).slice_sizes,
            attrs.update_window_dims,
            updates.dims()};
  }

  int64_t count() const { return Product(dims) / Product(sizes); }

  // The indices as a matrix, with a row for each window.
  Tensor IndexRows() const {
    Dims order = Complement({index_vector_dim}, indices.rank());
    if (index_vector_dim < indices.rank()) order.push_back(index_vector_dim);
    return Reshape(Transpose(indices, order), {count(), std::ssize(indexed)});
  }

  // The dimensions of the windows' array: first those that number the windows, then the others.
  Dims NumberingFirst() const {
    return Join(Complement(window_dims, std::ssize(dims)), window_dims);
  }

  Tensor array;
  Tensor indices;
  int64_t index_vector_dim;
  Dims indexed;      // The dimension of `array` that each component of an index vector is for.
  Dims sizes;        // Of a window, in each dimension of `array`.
  Dims window_dims;  // Those of `dims` that run within a window.
  Dims dims;         // Of the gather's result or the scatter's updates.
};

// Windows that lie within the array, at equal steps along a dimension in which they have size 1.
struct Progression {
  std::vector<SliceDimension> slice;  // Takes them all.
  int64_t along = 0;
  bool descends = false;

  Dims AlongFirst() const { return Join(Dims{along}, Complement({along}, std::ssize(slice))); }
};

std::optional<Progression> MatchProgression(const Windows& windows, ConstantFolder& constants) {
  if (ElementCount(windows.indices) > kMaxInspectedIndices || !constants.IsKnown(windows.indices)) {
    return std::nullopt;
  }
  std::optional<Literal> rows = constants.ValueOf(windows.IndexRows());
  if (!rows) return std::nullopt;
  Progression progression = {.along = -1};
  for (int64_t size : windows.sizes) progression.slice.push_back({0, size, 1});
  int64_t width = std::ssize(windows.indexed);
  for (int64_t k = 0; k < width; ++k) {
    int64_t d = windows.indexed[k];
    int64_t first = rows->GetInteger(k), last = first, step = 0;
    for (int64_t row = 0; row < windows.count(); ++row) {
      int64_t start = rows->GetInteger(row * width + k);
      if (start < 0 || start > windows.array.dim(d) - windows.sizes[d]) return std::nullopt;
      if (row == 1) step = start - first;
      if (start != first + row * step) return std::nullopt;
      last = start;
    }
    progression.slice[d] = {std::min(first, last), std::max(first, last) + windows.sizes[d],
                            std::max<int64_t>(std::abs(step), 1)};
    if (step == 0) continue;
    if (progression.along >= 0 || windows.sizes[d] != 1) return std::nullopt;
    progression.along = d;
    progression.descends = step < 0;
  }
  return progression.along >= 0 ? std::optional(progression) : std::nullopt;
}

// The starts of the only window, in each dimension of the array.
Tensors StartsOfOne(const Windows& windows) {
  Tensor vector = Reshape(windows.indices, {std::ssize(windows.indexed)});
  Tensors starts(windows.array.rank(), Scalar(vector.builder(), vector.type(), 0));
  for (int64_t k = 0; k < vector.dim(0); ++k) starts[windows.indexed[k]] = ElementOf(vector, k);
  return starts;
}

std::optional<Tensor> GatherToSlice(Tensor op, ConstantFolder& constants) {
  Windows windows = Windows::OfGather(op);
  Tensor x = windows.array;
  if (windows.count() == 1) {
    return Reshape(DynamicSlice(x, StartsOfOne(windows), windows.sizes), op.dims());
  }
  if (!op.attrs<GatherAttrs>().operand_batching_dims.empty()) return std::nullopt;
  std::optional<Progression> progression = MatchProgression(windows, constants);
  if (!progression) return std::nullopt;
  x = Slice(x, progression->slice);
  if (progression->descends) x = Reverse(x, {progression->along});
  Dims order = windows.NumberingFirst();
  x = Reshape(Transpose(x, progression->AlongFirst()), Pick(op.dims(), order));
  return Transpose(x, InversePermutation(order));
}

// gather(broadcast(v)) => broadcast(v)
std::optional<Tensor> GatherRepeated(Tensor op) {
  Tensor x = op.operand(0);
  if (x.opcode() != kBroadcast || x.operand(0).rank() != 0) return std::nullopt;
  return Broadcast(x.operand(0), op.dims());
}

// A scatter into one box of each array. Where `fits` is given and false, it changes nothing.
Tensor UpdateBox(Tensor op, const Tensors& updates, const Tensors& starts,
                 std::optional<Tensor> fits) {
  Builder& builder = op.builder();
  const Dims& sizes = updates[0].dims();
  Tensors results = Subrange(op.operands(), 0, std::ssize(updates)), old;
  for (Tensor array : results) old.push_back(DynamicSlice(array, starts, sizes));
  const Computation& combiner = builder.module()[op.attrs<ScatterAttrs>().to_apply];
  Tensors combined = ApplyToElements(builder, combiner, Join(old, updates), sizes);
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor update = fits ? Select(*fits, combined[i], old[i]) : combined[i];
    results[i] = DynamicUpdateSlice(results[i], update, starts);
  }
  return PackLike(op, results);
}

// A scatter that updates one element of each row => select(iota == index, f(x, update), x). It is
// the gradient of picking a label's logit, and fuses with what reads it.
std::optional<Tensor> ScatterToSelect(Tensor op) {
  const auto& attrs = op.attrs<ScatterAttrs>();
  const Computation& combiner = op.builder().module()[attrs.to_apply];
  if (op.shape().is_tuple() || !IsScalarMath(combiner)) return std::nullopt;
  Windows windows = Windows::OfScatter(op);
  Tensor x = windows.array;
  Dims row_sizes = Pick(x.dims(), attrs.input_batching_dims);
  int64_t row_length = ElementCount(x) / Product(row_sizes);
  if (windows.indexed.size() != 1 || x.dim(windows.indexed[0]) != row_length ||
      windows.count() != Product(row_sizes) || Product(windows.sizes) != 1 ||
      !std::ranges::is_sorted(attrs.scatter_indices_batching_dims) ||
      (x.opcode() != kBroadcast && row_length > kMaxRebuiltElements)) {
    return std::nullopt;
  }
  auto spread = [&](Tensor per_row) {
    return Broadcast(Reshape(per_row, row_sizes), x.dims(), attrs.input_batching_dims);
  };
  bool is_narrow = BitWidth(windows.indices.type()) <= 32 && IndexType(row_length) == kS32;
  Tensor index = spread(Convert(windows.indices, is_narrow ? kS32 : kS64));
  Tensor is_hit = Eq(index, Iota(op.builder(), index.type(), x.dims(), windows.indexed[0]));
  Tensor updated = ApplyToElements(op.builder(), combiner, {x, spread(op.operand(2))}, x.dims())[0];
  return Select(is_hit, updated, x);
}

std::optional<Tensor> ScatterToUpdate(Tensor op, ConstantFolder& constants) {
  Builder& builder = op.builder();
  const auto& attrs = op.attrs<ScatterAttrs>();
  if (!IsScalarMath(builder.module()[attrs.to_apply])) return std::nullopt;
  Windows windows = Windows::OfScatter(op);
  int64_t count = std::ssize(op.instruction().operands);
  Tensors updates = Subrange(op.operands(), count / 2 + 1, count);
  if (windows.count() == 1) {
    // A dynamic slice would clamp a window that a scatter skips. As a u64, -1 is too large.
    Tensors starts = StartsOfOne(windows);
    Tensor fits = Scalar(builder, kPred, 1);
    for (int64_t d : windows.indexed) {
      fits = fits & (Convert(starts[d], kU64) <= windows.array.dim(d) - windows.sizes[d]);
    }
    for (Tensor& update : updates) update = Reshape(update, windows.sizes);
    return UpdateBox(op, updates, starts, fits);
  }
  if (!attrs.input_batching_dims.empty()) return std::nullopt;
  std::optional<Progression> progression = MatchProgression(windows, constants);
  if (!progression || progression->slice[progression->along].stride != 1) return std::nullopt;
  Tensors starts;
  Dims sizes, order = progression->AlongFirst();
  for (const SliceDimension& range : progression->slice) {
    starts.push_back(Scalar(builder, kS64, range.start));
    sizes.push_back(range.limit - range.start);
  }
  for (Tensor& update : updates) {
    update = Reshape(Transpose(update, windows.NumberingFirst()), Pick(sizes, order));
    update = Transpose(update, InversePermutation(order));
    if (progression->descends) update = Reverse(update, {progression->along});
  }
  return UpdateBox(op, updates, starts, std::nullopt);
}

}  // namespace

std::optional<Tensor> SimplifyGatherAndScatter(Tensor op, ConstantFolder& constants) {
  if (op.opcode() == kScatter) {
    return FirstOf(op, [&](Tensor x) { return ScatterToUpdate(x, constants); }, ScatterToSelect);
  }
  if (op.opcode() != kGather) return std::nullopt;
  return FirstOf(op, GatherRepeated, [&](Tensor x) { return GatherToSlice(x, constants); });
}

}  // namespace xjitc
