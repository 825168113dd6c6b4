// Sorts that need not be done in full, or are too short for a kernel of their own.

#include "ir/analysis/sort_keys.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/common/scalar_computations.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxLengthOfNetwork = 9;
constexpr int64_t kMinLinesOfNetwork = 32;
constexpr int64_t kMaxArraysOfNetwork = 3;
constexpr int64_t kMinLength = 64;
constexpr int64_t kMinLengthPerResult = 8;
// The sort may have to stay, for its other results.
constexpr int64_t kMinLengthPerResultOfShared = 64;

std::optional<SortKey> OnlyKey(Tensor sort, int least_integer_bits = 32) {
  const Computation& comparator = sort.builder().module()[sort.attrs<SortAttrs>().to_apply];
  std::optional<std::vector<SortKey>> keys = MatchSortKeys(comparator);
  if (!keys || keys->size() != 1 || !IsScalarMath(comparator)) return std::nullopt;
  ElementType type = comparator[keys->front().value].shape.type;
  bool suits = BitWidth(type) >= (IsInteger(type) ? least_integer_bits : 32);
  return suits ? std::optional(keys->front()) : std::nullopt;
}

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

// Whether `x` holds each position along `dimension` once, as an `argsort` does.
bool IsPermutation(Tensor x, int64_t dimension) {
  if (x.opcode() != kGetTupleElement || x.operand(0).opcode() != kSort) return false;
  Tensor sort = x.operand(0);
  return sort.attrs<SortAttrs>().dimensions[0] == dimension &&
         CountedDimension(sort.operand(x.attrs<TupleIndexAttrs>().index)) == dimension;
}

// sort(argsort(x), y) => scatter(y), as in ranks, and where tokens return from their experts.
std::optional<Tensor> ScatterByPermutation(Tensor sort) {
  int64_t last = sort.operand(0).rank() - 1;
  Tensor places = sort.operand(0);
  if (!sort.shape().is_tuple() || sort.attrs<SortAttrs>().dimensions[0] != last ||
      !IsPermutation(places, last) || places.dim(last) < kMinLength || places.rank() == kMaxRank ||
      IndexType(places.dim(last)) != kS32) {
    return std::nullopt;
  }
  Builder& builder = sort.builder();
  std::optional<SortKey> key = OnlyKey(sort);
  if (!key || key->descending ||
      key->value != builder.module()[sort.attrs<SortAttrs>().to_apply].Parameters()[0]) {
    return std::nullopt;
  }
  Tensors results = {Iota(builder, places.type(), places.dims(), last)};
  for (Tensor values : sort.operands() | std::views::drop(1)) {
    ScatterAttrs attrs = {.inserted_window_dims = {last},
                          .scatter_dims_to_operand_dims = {last},
                          .input_batching_dims = Sequence(0, last),
                          .scatter_indices_batching_dims = Sequence(0, last),
                          .index_vector_dim = places.rank(),
                          .unique_indices = true};
    attrs.to_apply = Overwriter(builder.module(), values.type());
    results.push_back(builder.Op(kScatter, {FullLike(values, 0), places, values}, attrs));
  }
  return MakeTuple(builder, results);
}

// slice(sort(x)) => top-k, if only one end is read, as in `argsort(distances)[:k]`.
std::optional<Tensor> SortOneEnd(Tensor op) {
  if (!HasOneUse(op.operand(0))) return std::nullopt;
  Tensor given = op.operand(0);
  bool is_reversed = given.opcode() == kReverse;
  Tensor sorted = is_reversed ? given.operand(0) : given;
  Tensor sort = sorted.opcode() == kGetTupleElement ? sorted.operand(0) : sorted;
  if (sort.opcode() != kSort || !HasOneUse(sorted)) return std::nullopt;
  int64_t d = sort.attrs<SortAttrs>().dimensions[0], length = sorted.dim(d), last = op.rank() - 1;
  std::vector<SliceDimension> slice = op.attrs<SliceAttrs>().slice;
  int64_t k = std::min(slice[d].limit, length - slice[d].start);
  int64_t least = k * (HasOneUse(sort) ? kMinLengthPerResult : kMinLengthPerResultOfShared);
  if ((is_reversed && DimensionsOf(given) != Dims{d}) || length < std::max(kMinLength, least) ||
      IndexType(length) != kS32) {
    return std::nullopt;
  }
  std::optional<SortKey> key = OnlyKey(sort);
  if (!key) return std::nullopt;

  Dims order = Join(Complement({d}, op.rank()), {d});
  bool takes_end = k < slice[d].limit;
  // Among equals a sort keeps the earlier first, and so does a top-k.
  bool is_backwards = takes_end != is_reversed;
  Tensor keys = Transpose(KeysOf(sort, *key), order);
  if (is_backwards) keys = Reverse(keys, {last});
  TopKAttrs attrs = {k, key->descending != is_backwards};
  Tensor positions = GetTupleElement(op.builder().Op(kTopK, {keys}, attrs), 1);
  if (is_backwards) positions = (length - 1) - positions;
  if (takes_end) {
    positions = Reverse(positions, {last});
    slice[d].start -= length - k;
    slice[d].limit -= length - k;
  }
  Tensor values = sort.operand(Same(sort, sorted) ? 0 : sorted.attrs<TupleIndexAttrs>().index);
  Tensor end = TakeAlongLast(Transpose(values, order), positions);
  return Slice(Transpose(end, InversePermutation(order)), slice);
}

// Integers that are in the order of `keys`, and equal only where those tie.
Tensor OrderedIntegers(Tensor keys, bool descending) {
  if (IsFloat(keys.type())) {
    int bits = BitWidth(keys.type());
    keys = BitcastConvert(keys, SignedType(bits));
    keys = keys ^ ((keys >> (bits - 1)) & (INT64_MAX >> (64 - bits)));
  }
  return descending ? ~keys : keys;
}

// Many short lines sort side by side, in a network that fuses like any arithmetic. It exchanges
// only neighbours, and so is stable.
std::optional<Tensor> SortByNetwork(Tensor sort) {
  int64_t d = sort.attrs<SortAttrs>().dimensions[0];
  Tensors arrays = sort.operands();
  int64_t length = arrays[0].dim(d);
  if (length > kMaxLengthOfNetwork || ElementCount(arrays[0]) < kMinLinesOfNetwork * length ||
      std::ssize(arrays) > kMaxArraysOfNetwork) {
    return std::nullopt;
  }
  std::optional<SortKey> key = OnlyKey(sort, /*least_integer_bits=*/8);
  if (!key) return std::nullopt;
  Tensor keys = OrderedIntegers(KeysOf(sort, *key), key->descending);
  bool are_own_keys = Same(keys, arrays[0]);
  if (!are_own_keys) arrays.insert(arrays.begin(), keys);

  std::vector<Tensors> places(arrays.size());  // For each array, its slice at each position.
  for (size_t a = 0; a < arrays.size(); ++a) {
    for (int64_t i = 0; i < length; ++i) places[a].push_back(SliceInDim(arrays[a], d, i, i + 1));
  }
  for (int64_t round = 0; round < length; ++round) {
    for (int64_t i = round % 2; i + 1 < length; i += 2) {
      Tensor swaps = places[0][i + 1] < places[0][i];
      for (Tensors& array : places) {
        Tensor first = array[i], second = array[i + 1];
        bool is_keys = &array == places.data();
        array[i] = is_keys ? Min(first, second) : Select(swaps, second, first);
        array[i + 1] = is_keys ? Max(first, second) : Select(swaps, first, second);
      }
    }
  }
  Tensors results;
  for (const Tensors& array : places | std::views::drop(are_own_keys ? 0 : 1))
    results.push_back(Concatenate(array, d));
  return PackLike(sort, results);
}

// A line of one element is in order.
std::optional<Tensor> SortOneElement(Tensor op) {
  Tensor x = op.operand(0);
  bool is_sort = op.opcode() == kSort;
  if (x.dim(is_sort ? op.attrs<SortAttrs>().dimensions[0] : -1) != 1) return std::nullopt;
  return PackLike(op, is_sort ? op.operands() : Tensors{x, Full(op.builder(), kS32, x.dims(), 0)});
}

}  // namespace

std::optional<Tensor> SimplifySorts(Tensor op) {
  if (op.opcode() == kTopK) return SortOneElement(op);
  if (op.opcode() == kSort) return FirstOf(op, SortOneElement, SortByNetwork, ScatterByPermutation);
  return op.opcode() == kSlice ? SortOneEnd(op) : std::nullopt;
}

}  // namespace xjitc
