// The shape rules of ops that make arrays from nothing, or move their elements.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/hlo/shape_rules/rules.h"
#include "ir/support/limits.h"

namespace xjitc::shape_rules {
namespace {

// The declared dimensions, with the first operand's type.
absl::StatusOr<Shape> DeclaredDims(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  RETURN_IF_ERROR(use.ExpectDeclaredArray());
  return WithType(use.declared(), use.operand(0).type);
}

// The operands from `first` on are a scalar for each dimension, or in an old form one vector.
absl::Status ExpectStartIndices(const Use& use, int64_t first) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(first));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  int64_t rank = use.operand(0).rank();
  bool is_vector = use.operand_count() == first + 1 && use.operand(first).dims == Dims{rank};
  if (!is_vector) RETURN_IF_ERROR(use.ExpectOperandCount(first + rank));
  for (int64_t i = first; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectIntegers(i, "start indices"));
    if (is_vector) break;
    RETURN_IF_ERROR(use.ExpectOperand(i, Shape::Array(use.operand(i).type), "a start index"));
  }
  return absl::OkStatus();
}

// A block of `sizes` fits in the first operand.
absl::Status ExpectSliceFits(const Use& use, absl::string_view attribute, const Dims& sizes) {
  const Dims& dims = use.operand(0).dims;
  RETURN_IF_ERROR(use.ExpectLength(attribute, sizes.size(), std::ssize(dims)));
  for (size_t i = 0; i < dims.size(); ++i) {
    if (sizes[i] >= 0 && sizes[i] <= dims[i]) continue;
    return use.Error("covers %d elements of dimension %d of %s, which has %d", sizes[i], i,
                     use.Describe(0), dims[i]);
  }
  return absl::OkStatus();
}

// The attributes that gather and scatter share, each with its name in text.
struct Indexing {
  struct List {
    absl::string_view name;
    const Dims& dims;
  };

  int64_t indices;  // The operand that holds them.
  int64_t index_vector_dim;
  List window;
  List collapsed;
  List index_map;
  List operand_batching;
  List indices_batching;
};

// Checks how the indices address the first operand, and gives the sizes of their batch dimensions.
absl::StatusOr<Dims> IndexBatchSizes(const Use& use, const Indexing& indexing) {
  RETURN_IF_ERROR(use.ExpectIntegers(indexing.indices, "indices"));
  const Shape& operand = use.operand(0);
  const Shape& indices = use.operand(indexing.indices);
  const auto& [_, vector_dim, window, collapsed, index_map, operand_batching, indices_batching] =
      indexing;
  RETURN_IF_ERROR(use.ExpectInRange("an `index_vector_dim`", vector_dim, 0, indices.rank()));
  RETURN_IF_ERROR(use.ExpectLength(index_map.name, index_map.dims.size(),
                                   vector_dim < indices.rank() ? indices.dims[vector_dim] : 1));
  for (const Indexing::List& list : {collapsed, index_map}) {
    RETURN_IF_ERROR(use.ExpectDimensions(list.name, list.dims, operand.rank()));
    RETURN_IF_ERROR(use.ExpectDimensions(absl::StrCat(list.name, "` and `", operand_batching.name),
                                         Join(list.dims, operand_batching.dims), operand.rank()));
  }
  RETURN_IF_ERROR(
      use.ExpectDimensions(indices_batching.name, indices_batching.dims, indices.rank()));
  if (Contains(indices_batching.dims, vector_dim)) {
    return use.Error("lists its `index_vector_dim` in `%s`", indices_batching.name);
  }
  if (Pick(operand.dims, operand_batching.dims) != Pick(indices.dims, indices_batching.dims)) {
    return use.Error("pairs batching dimensions of %s and %s that differ in size or number",
                     use.Describe(0), use.Describe(indexing.indices));
  }
  Dims batch_sizes = Pick(indices.dims, Complement({vector_dim}, indices.rank()));
  int64_t window_rank =
      operand.rank() - std::ssize(collapsed.dims) - std::ssize(operand_batching.dims);
  RETURN_IF_ERROR(use.ExpectLength(window.name, window.dims.size(), window_rank));
  RETURN_IF_ERROR(
      use.ExpectDimensions(window.name, window.dims, window_rank + std::ssize(batch_sizes)));
  RETURN_IF_ERROR(use.ExpectAscending(window.name, window.dims));
  return batch_sizes;
}

}  // namespace

absl::StatusOr<Shape> InferDeclared(const Use& use) { return use.declared(); }

absl::StatusOr<Shape> InferIdentity(const Use& use) { return use.operand(0); }

absl::StatusOr<Shape> InferConstant(const Use& use) {
  const auto& attrs = use.attrs<ConstantAttrs>();
  return attrs.elided ? use.declared() : attrs.literal.shape();
}

absl::StatusOr<Shape> InferIota(const Use& use) {
  RETURN_IF_ERROR(use.ExpectDeclaredArray());
  RETURN_IF_ERROR(use.ExpectDimensions("iota_dimension", {use.attrs<IotaAttrs>().iota_dimension},
                                       use.declared().rank()));
  return use.declared();
}

absl::StatusOr<Shape> InferDeviceId(const Use& /*use*/) { return Shape::Array(kU32); }

absl::StatusOr<Shape> InferRng(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperandCount(2));
  RETURN_IF_ERROR(use.ExpectDeclaredArray());
  ElementType type = use.declared().type;
  for (int64_t i : {0, 1}) {
    RETURN_IF_ERROR(use.ExpectOperand(i, Shape::Array(type), "a parameter of its distribution"));
  }
  bool is_normal = use.attrs<RngAttrs>().distribution == RngDistribution::kNormal;
  if (IsComplex(type) || (is_normal && !IsFloat(type))) {
    return use.Error("cannot draw %s values from its distribution", Spelling(type));
  }
  return use.declared();
}

absl::StatusOr<Shape> InferRngBitGenerator(const Use& use) {
  const Shape& state = use.operand(0);
  if (state != Shape::Array(kU64, {3})) {
    RETURN_IF_ERROR(use.ExpectOperand(0, Shape::Array(kU64, {2}), "its state"));
  }
  const Shape& declared = use.declared();
  const Shape& bits = declared.elements.size() == 2 ? declared.elements[1] : declared;
  if (!(IsInteger(bits.type) || IsFloat(bits.type)) || BitWidth(bits.type) < 8) {
    return use.Error("must give its new state and an array of 8- to 64-bit numbers, not %s",
                     declared.ToString());
  }
  return declared.is_tuple() ? Shape::Tuple({state, bits}) : bits;
}

absl::StatusOr<Shape> InferRngGetAndUpdateState(const Use& /*use*/) {
  return Shape::Array(kU64, {2});
}

absl::StatusOr<Shape> InferBroadcast(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, DeclaredDims(use));
  const Dims& dimensions = use.attrs<DimensionsAttrs>().dimensions;
  const Dims& sizes = use.operand(0).dims;
  RETURN_IF_ERROR(use.ExpectLength("dimensions", dimensions.size(), std::ssize(sizes)));
  RETURN_IF_ERROR(use.ExpectDimensions("dimensions", dimensions, shape.rank()));
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == shape.dims[dimensions[i]]) continue;
    return use
        .Error("makes dimension %d of %s its own dimension %d, which has size %d", i,
               use.Describe(0), dimensions[i], shape.dims[dimensions[i]])
        .Hint("`dimensions` says where each dimension of the operand goes, and keeps its size");
  }
  return shape;
}

absl::StatusOr<Shape> InferReshape(const Use& use) {
  ASSIGN_OR_RETURN(Shape shape, DeclaredDims(use));
  if (shape.element_count() == use.operand(0).element_count()) return shape;
  return use.Error("has %d elements, but reshapes %s, which has %d", shape.element_count(),
                   use.Describe(0), use.operand(0).element_count());
}

absl::StatusOr<Shape> InferTranspose(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const Dims& dimensions = use.attrs<DimensionsAttrs>().dimensions;
  RETURN_IF_ERROR(use.ExpectLength("dimensions", dimensions.size(), use.operand(0).rank()));
  RETURN_IF_ERROR(use.ExpectDimensions("dimensions", dimensions, use.operand(0).rank()));
  return PickDimensions(use.operand(0), dimensions);
}

absl::StatusOr<Shape> InferReverse(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const Shape& x = use.operand(0);
  RETURN_IF_ERROR(
      use.ExpectDimensions("dimensions", use.attrs<DimensionsAttrs>().dimensions, x.rank()));
  return WithType(x, x.type);
}

absl::StatusOr<Shape> InferShuffle(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const auto& attrs = use.attrs<ShuffleAttrs>();
  const Shape& x = use.operand(0);
  RETURN_IF_ERROR(use.ExpectDimensions("dimensions", attrs.dimensions, x.rank()));
  RETURN_IF_ERROR(use.ExpectLength("shifts", attrs.shifts.size(), std::ssize(attrs.dimensions)));
  return WithType(x, x.type);
}

absl::StatusOr<Shape> InferSlice(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const std::vector<SliceDimension>& slice = use.attrs<SliceAttrs>().slice;
  Shape shape = WithType(use.operand(0), use.operand(0).type);
  RETURN_IF_ERROR(use.ExpectLength("slice", slice.size(), shape.rank()));
  for (size_t i = 0; i < slice.size(); ++i) {
    auto [start, limit, stride] = slice[i];
    RETURN_IF_ERROR(use.ExpectInRange("a stride", stride, 1, kMaxElements));
    if (start < 0 || start > limit || limit > shape.dims[i]) {
      return use.Error("takes [%d:%d] from dimension %d of %s", start, limit, i, use.Describe(0))
          .Hint("a slice needs 0 <= start <= limit <= %d", shape.dims[i]);
    }
    shape.dims[i] = CeilDiv(limit - start, stride);
  }
  return shape;
}

absl::StatusOr<Shape> InferPad(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  Shape shape = WithType(use.operand(0), use.operand(0).type);
  RETURN_IF_ERROR(use.ExpectOperand(1, Shape::Array(shape.type), "its padding value"));
  const std::vector<PadDimension>& padding = use.attrs<PadAttrs>().padding;
  RETURN_IF_ERROR(use.ExpectLength("padding", padding.size(), shape.rank()));
  for (size_t i = 0; i < padding.size(); ++i) {
    auto [low, high, interior] = padding[i];
    RETURN_IF_ERROR(use.ExpectInRange("an interior padding", interior, 0, kMaxElements));
    for (int64_t edge : {low, high}) {
      RETURN_IF_ERROR(use.ExpectInRange("a padding", edge, -kMaxElements, kMaxElements));
    }
    WideSize gaps = std::max<int64_t>(shape.dims[i] - 1, 0);
    WideSize size = low + shape.dims[i] + gaps * interior + high;
    RETURN_IF_ERROR(use.ExpectInRange("a padded size", size, 0, kMaxElements));
    shape.dims[i] = static_cast<int64_t>(size);
  }
  return shape;
}

absl::StatusOr<Shape> InferConcatenate(const Use& use) {
  RETURN_IF_ERROR(use.ExpectAtLeastOperands(1));
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  Shape shape = WithType(use.operand(0), use.operand(0).type);
  ASSIGN_OR_RETURN(int64_t along,
                   use.OnlyDimension(use.attrs<DimensionsAttrs>().dimensions, shape.rank()));
  Dims others = Complement({along}, shape.rank());
  for (int64_t i = 1; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectSameType(0, i));
    const Shape& part = use.operand(i);
    if (part.rank() != shape.rank() || Pick(part.dims, others) != Pick(shape.dims, others)) {
      return use.Error("joins %s and %s, which may differ only in dimension %d", use.Describe(0),
                       use.Describe(i), along);
    }
    shape.dims[along] += part.dims[along];
    shape.dynamic_mask |= part.dynamic_mask;
    RETURN_IF_ERROR(use.ExpectInRange("a size", shape.dims[along], 0, kMaxElements));
  }
  return shape;
}

absl::StatusOr<Shape> InferDynamicSlice(const Use& use) {
  RETURN_IF_ERROR(ExpectStartIndices(use, 1));
  const Dims& sizes = use.attrs<DynamicSliceAttrs>().sizes;
  RETURN_IF_ERROR(ExpectSliceFits(use, "dynamic_slice_sizes", sizes));
  return Shape::Array(use.operand(0).type, sizes);
}

absl::StatusOr<Shape> InferDynamicUpdateSlice(const Use& use) {
  RETURN_IF_ERROR(ExpectStartIndices(use, 2));
  RETURN_IF_ERROR(use.ExpectSameType(0, 1));
  RETURN_IF_ERROR(ExpectSliceFits(use, "update", use.operand(1).dims));
  return WithType(use.operand(0), use.operand(0).type);
}

absl::StatusOr<Shape> InferGather(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const auto& attrs = use.attrs<GatherAttrs>();
  Indexing indexing{1,
                    attrs.index_vector_dim,
                    {"offset_dims", attrs.offset_dims},
                    {"collapsed_slice_dims", attrs.collapsed_slice_dims},
                    {"start_index_map", attrs.start_index_map},
                    {"operand_batching_dims", attrs.operand_batching_dims},
                    {"start_indices_batching_dims", attrs.start_indices_batching_dims}};
  ASSIGN_OR_RETURN(Dims dims, IndexBatchSizes(use, indexing));
  RETURN_IF_ERROR(ExpectSliceFits(use, "slice_sizes", attrs.slice_sizes));
  Dims dropped = Join(attrs.collapsed_slice_dims, attrs.operand_batching_dims);
  for (int64_t size : Pick(attrs.slice_sizes, dropped)) {
    RETURN_IF_ERROR(use.ExpectInRange("a collapsed or batching slice size", size, 0, 1));
  }
  Dims window = Pick(attrs.slice_sizes, Complement(dropped, use.operand(0).rank()));
  for (size_t i = 0; i < window.size(); ++i) {
    dims.insert(dims.begin() + attrs.offset_dims[i], window[i]);
  }
  return Shape::Array(use.operand(0).type, dims);
}

absl::StatusOr<Shape> InferScatter(const Use& use) {
  int64_t count = use.operand_count() / 2;
  if (count == 0 || use.operand_count() % 2 == 0) {
    return use.Error("needs some arrays, then indices, then an update for each array");
  }
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  std::vector<Shape> results;
  for (int64_t i = 0; i < count; ++i) {
    RETURN_IF_ERROR(use.ExpectSameDims(0, i));
    RETURN_IF_ERROR(use.ExpectSameDims(count + 1, count + 1 + i));
    RETURN_IF_ERROR(use.ExpectSameType(i, count + 1 + i));
    results.push_back(WithType(use.operand(i), use.operand(i).type));
  }
  const auto& attrs = use.attrs<ScatterAttrs>();
  Indexing indexing{count,
                    attrs.index_vector_dim,
                    {"update_window_dims", attrs.update_window_dims},
                    {"inserted_window_dims", attrs.inserted_window_dims},
                    {"scatter_dims_to_operand_dims", attrs.scatter_dims_to_operand_dims},
                    {"input_batching_dims", attrs.input_batching_dims},
                    {"scatter_indices_batching_dims", attrs.scatter_indices_batching_dims}};
  ASSIGN_OR_RETURN(Dims batch_sizes, IndexBatchSizes(use, indexing));
  const Shape& updates = use.operand(count + 1);
  if (updates.dims.size() != batch_sizes.size() + attrs.update_window_dims.size() ||
      Pick(updates.dims, Complement(attrs.update_window_dims, updates.rank())) != batch_sizes) {
    return use.Error("needs one window of %s for each index in %s", use.Describe(count + 1),
                     use.Describe(count));
  }
  Dims window(use.operand(0).rank(), 0);
  Dims kept = Complement(Join(attrs.inserted_window_dims, attrs.input_batching_dims),
                         use.operand(0).rank());
  for (size_t i = 0; i < kept.size(); ++i)
    window[kept[i]] = updates.dims[attrs.update_window_dims[i]];
  RETURN_IF_ERROR(ExpectSliceFits(use, "update_window_dims", window));
  RETURN_IF_ERROR(use.ExpectCombiner("to_apply", attrs.to_apply, count));
  return OneOrTuple(std::move(results));
}

absl::StatusOr<Shape> InferBitcast(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  RETURN_IF_ERROR(use.ExpectDeclaredArray());
  const Shape& from = use.operand(0);
  const Shape& to = use.declared();
  // Types narrower than a byte may be packed, or take a byte each.
  if (from.size_bytes() == to.size_bytes() ||
      from.element_count() * BitWidth(from.type) == to.element_count() * BitWidth(to.type)) {
    return to;
  }
  return use.Error("has %d bytes, but reads those of %s, which has %d", to.size_bytes(),
                   use.Describe(0), from.size_bytes());
}

absl::StatusOr<Shape> InferGetDimensionSize(const Use& use) {
  RETURN_IF_ERROR(use.ExpectArrayOperands());
  const Shape& x = use.operand(0);
  ASSIGN_OR_RETURN(int64_t dimension,
                   use.OnlyDimension(use.attrs<DimensionsAttrs>().dimensions, x.rank()));
  RETURN_IF_ERROR(use.ExpectInRange("a dimension size", x.dims[dimension], 0, INT32_MAX));
  return Shape::Array(kS32);
}

absl::StatusOr<Shape> InferSetDimensionSize(const Use& use) {
  ASSIGN_OR_RETURN(Shape size, InferGetDimensionSize(use));
  RETURN_IF_ERROR(use.ExpectOperand(1, size, "the size"));
  Shape shape = WithType(use.operand(0), use.operand(0).type);
  shape.dynamic_mask |= uint64_t{1} << use.attrs<DimensionsAttrs>().dimensions[0];
  return shape;
}

absl::StatusOr<Shape> InferDynamicReshape(const Use& use) {
  RETURN_IF_ERROR(use.ExpectOperandCount(1 + use.declared().rank()));
  for (int64_t i = 1; i < use.operand_count(); ++i) {
    RETURN_IF_ERROR(use.ExpectOperand(i, Shape::Array(kS32), "a size"));
  }
  return InferReshape(use);
}

}  // namespace xjitc::shape_rules
