// A sort of which only one end is read is a top-k, as in `argsort(distances)[:k]`.

#include "ir/analysis/sort_keys.h"
#include "ir/rewrite/values.h"
#include "passes/common/scalar_computations.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

constexpr int64_t kMinLength = 64;
constexpr int64_t kMinLengthPerResult = 8;

// The one key that orders the elements, for all of them.
Tensor KeysOf(Tensor sort, const SortKey& key) {
  Builder& builder = sort.builder();
  Computation keyed = builder.module()[sort.attrs<SortAttrs>().to_apply];
  keyed.root = key.value;
  Tensors arguments;
  for (Tensor operand : sort.operands()) arguments.insert(arguments.end(), {operand, operand});
  return ApplyToElements(builder, keyed, arguments, arguments[0].dims())[0];
}

// x[..., positions[..., i]]
Tensor TakeAlongLast(Tensor x, Tensor positions) {
  int64_t last = x.rank() - 1;
  if (CountedDimension(x) == last) return Convert(positions, x.type());
  GatherAttrs attrs = {.collapsed_slice_dims = {last},
                       .start_index_map = {last},
                       .operand_batching_dims = Sequence(0, last),
                       .start_indices_batching_dims = Sequence(0, last),
                       .index_vector_dim = x.rank(),
                       .slice_sizes = Dims(x.rank(), 1)};
  return x.builder().Op(kGather, {x, positions}, attrs);
}

}  // namespace

std::optional<Tensor> SimplifySorts(Tensor op) {
  if (op.opcode() != kSlice || op.rank() == 0 || !HasOneUse(op.operand(0))) return std::nullopt;
  int64_t last = op.rank() - 1;
  Tensor sorted = op.operand(0);
  bool is_reversed = sorted.opcode() == kReverse && DimensionsOf(sorted) == Dims{last};
  if (is_reversed) sorted = sorted.operand(0);
  Tensor sort = sorted.opcode() == kGetTupleElement ? sorted.operand(0) : sorted;
  if (sort.opcode() != kSort || !HasOneUse(sorted) || !HasOneUse(sort) ||
      sort.attrs<SortAttrs>().dimensions != Dims{last}) {
    return std::nullopt;
  }
  std::vector<SliceDimension> slice = op.attrs<SliceAttrs>().slice;
  int64_t length = sorted.dim(last), k = std::min(slice[last].limit, length - slice[last].start);
  const Computation& comparator = op.builder().module()[sort.attrs<SortAttrs>().to_apply];
  std::optional<std::vector<SortKey>> keys = MatchSortKeys(comparator);
  if (length < std::max(kMinLength, kMinLengthPerResult * k) || IndexType(length) != kS32 ||
      !keys || keys->size() != 1 || !IsScalarMath(comparator) ||
      BitWidth(comparator[keys->front().value].shape.type) < 32) {
    return std::nullopt;
  }
  bool takes_end = k < slice[last].limit;
  // Among equals a sort keeps the earlier first, and so does a top-k.
  bool is_backwards = takes_end != is_reversed;
  Tensor all = KeysOf(sort, keys->front());
  if (is_backwards) all = Reverse(all, {last});
  TopKAttrs attrs = {k, keys->front().descending != is_backwards};
  Tensor positions = GetTupleElement(op.builder().Op(kTopK, {all}, attrs), 1);
  if (is_backwards) positions = (length - 1) - positions;
  if (takes_end) {
    positions = Reverse(positions, {last});
    slice[last].start -= length - k;
    slice[last].limit -= length - k;
  }
  int64_t operand = Same(sort, sorted) ? 0 : sorted.attrs<TupleIndexAttrs>().index;
  return Slice(TakeAlongLast(sort.operand(operand), positions), slice);
}

}  // namespace xjitc
