#include "passes/fusion/flatten_scatters.h"

#include <algorithm>
#include <map>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/common/traversal.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinUpdates = 128;
constexpr int64_t kMaxWindow = 16;  // A larger one hides the time of its index.

// By the indices, which dimension of them holds a vector, and the sizes and strides that it counts
// in.
using KnownIndices = std::map<std::tuple<InstId, int64_t, Dims, Dims>, Tensor>;

// The position of each update, or -1 if it is dropped. It lies in memory as `indices` do.
Tensor FlatIndices(Tensor indices, int64_t vector_dim, const Dims& sizes, const Dims& strides) {
  auto [source, places] = BehindTransposes(indices);
  Tensor flat;
  Tensor is_inside;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    Tensor coordinate = SliceInDim(source, places[vector_dim], i, i + 1);
    Tensor fits = Convert(coordinate, UnsignedType(BitWidth(indices.type()))) < sizes[i];
    Tensor term = Convert(coordinate, kS32) * strides[i];
    flat = i == 0 ? term : flat + term;
    is_inside = i == 0 ? fits : is_inside & fits;
  }
  return Transpose(Stored(Select(is_inside, flat, -1)), places);
}

std::optional<Tensor> Flatten(Tensor scatter, KnownIndices& known) {
  ScatterAttrs attrs = scatter.attrs<ScatterAttrs>();
  Dims indexed = attrs.scatter_dims_to_operand_dims;
  std::ranges::sort(indexed);
  int64_t count = std::ssize(indexed);
  if (scatter.shape().is_tuple() || count < 2 || attrs.unique_indices) return std::nullopt;
  Tensor indices = scatter.operand(1);
  Tensor updates = scatter.operand(2);
  const Dims& dims = scatter.dims();
  // The part of a window that lies before the indexed dimensions is an outer loop.
  Dims spanned =
      Complement(Join(attrs.inserted_window_dims, attrs.input_batching_dims), scatter.rank());
  int64_t window = 1;
  for (size_t i = 0; i < spanned.size(); ++i) {
    if (spanned[i] > indexed[0]) window *= updates.dim(attrs.update_window_dims[i]);
  }
  auto is_single = [&](int64_t d) { return Contains(attrs.inserted_window_dims, d); };
  if (indexed.back() - indexed[0] >= count || !std::ranges::all_of(indexed, is_single) ||
      ElementCount(updates) < kMinUpdates * window || window > kMaxWindow ||
      BitWidth(indices.type()) < 32 || Product(Pick(dims, indexed)) > INT32_MAX) {
    return std::nullopt;
  }
  Dims sizes = Pick(dims, attrs.scatter_dims_to_operand_dims);
  Dims strides = Pick(RowMajorStrides(Pick(dims, Sequence(0, indexed.back() + 1))),
                      attrs.scatter_dims_to_operand_dims);
  Tensor& positions = known[{indices.id(), attrs.index_vector_dim, sizes, strides}];
  if (!positions.valid()) positions = FlatIndices(indices, attrs.index_vector_dim, sizes, strides);
  Dims merged = dims;
  merged.erase(merged.begin() + indexed[1], merged.begin() + indexed.back() + 1);
  merged[indexed[0]] = Product(Pick(dims, indexed));
  attrs.scatter_dims_to_operand_dims = {indexed[0]};
  attrs.indices_are_sorted = false;
  for (Dims* list : {&attrs.inserted_window_dims, &attrs.input_batching_dims}) {
    std::erase_if(*list, [&](int64_t d) { return d != indexed[0] && Contains(indexed, d); });
    for (int64_t& d : *list) d -= d > indexed[0] ? count - 1 : 0;
  }
  Tensor flat = Reshape(scatter.operand(0), merged);
  return Reshape(scatter.builder().Op(kScatter, {flat, positions, updates}, attrs), dims);
}

}  // namespace

void FlattenScatters(Module& module) {
  auto is_scatter = [](const Instruction& op) { return op.opcode == kScatter; };
  ForEachComputation(module, [&](ComputationId id) {
    if (std::ranges::none_of(module[id].instructions, is_scatter)) return;
    KnownIndices known;
    RewriteComputation(module, id, [&](Tensor op) {
      return is_scatter(op.instruction()) ? Flatten(op, known) : std::nullopt;
    });
  });
}

}  // namespace xjitc
