// Sort and top-k. Both are stable.

#include <algorithm>

#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"
#include "ir/reference/scalar_function.h"

namespace xjitc::interpreter {
namespace {

using Precedes = absl::FunctionRef<bool(int64_t, int64_t)>;

// Unlike `std::stable_sort`, this is defined for a comparator that is no strict weak order.
void MergeSort(Dims& items, Precedes precedes) {
  int64_t size = std::ssize(items);
  Dims merged(size);
  for (int64_t run = 1; run < size; run *= 2, items.swap(merged)) {
    for (int64_t begin = 0; begin < size; begin += 2 * run) {
      int64_t middle = std::min(begin + run, size), end = std::min(middle + run, size);
      for (int64_t to = begin, left = begin, right = middle; to < end; ++to) {
        bool takes_right = left == middle || (right < end && precedes(items[right], items[left]));
        merged[to] = items[takes_right ? right++ : left++];
      }
    }
  }
}

// Sorts the positions of an array of `dims` along `dimension`, and keeps the first of each row.
Dims SortedPositions(const Dims& dims, int64_t dimension, const Dims& kept_dims,
                     Precedes precedes) {
  Dims others = Complement({dimension}, std::ssize(dims));
  Dims rows = PositionsAlong(dims, others), kept_rows = PositionsAlong(kept_dims, others);
  int64_t stride = RowMajorStrides(dims)[dimension];
  Dims positions(Product(kept_dims));
  for (size_t r = 0; r < rows.size(); ++r) {
    Dims row = BoxPositions({dims[dimension]}, {stride}, rows[r]);
    MergeSort(row, precedes);
    for (int64_t i = 0; i < kept_dims[dimension]; ++i)
      positions[kept_rows[r] + i * stride] = row[i];
  }
  return positions;
}

}  // namespace

std::vector<Literal> SortedPrefix(Caller& caller, std::vector<Literal> arrays,
                                  const SortAttrs& attrs, int64_t count) {
  ScalarFunction compare(caller, attrs.to_apply);
  std::vector<Elements> keys;
  for (const Literal& array : arrays) keys.push_back(ReadElements(array));
  int64_t along = attrs.dimensions[0];
  Dims dims = arrays[0].shape().dims, kept = dims;
  kept[along] = count;
  Dims positions = SortedPositions(dims, along, kept, [&](int64_t a, int64_t b) {
    for (size_t i = 0; i < keys.size(); ++i) {
      compare.argument(2 * i) = keys[i][a];
      compare.argument(2 * i + 1) = keys[i][b];
    }
    compare.Call();
    return compare.result(0).bits != 0;
  });
  for (Literal& array : arrays) array = Take(array, positions, kept);
  return arrays;
}

Literal Sort(const Op& op) {
  const auto& attrs = op.attrs<SortAttrs>();
  return op.Pack(SortedPrefix(op.caller, op.operands, attrs, op.dims(0)[attrs.dimensions[0]]));
}

Literal TopK(const Literal& array, const TopKAttrs& attrs) {
  Dims dims = array.shape().dims, kept = dims;
  kept.back() = attrs.k;
  Format format = array.shape().type;
  CompareAttrs order = {attrs.largest ? Direction::kGt : Direction::kLt, CompareType::kTotalOrder};
  Elements keys = ReadElements(array);
  Dims positions = SortedPositions(dims, std::ssize(dims) - 1, kept, [&](int64_t a, int64_t b) {
    return CompareElements(order, format, keys[a], keys[b]);
  });
  std::vector<int32_t> indices;
  for (int64_t position : positions) indices.push_back(position % dims.back());
  return Literal::Tuple(
      {Take(array, positions, kept), Literal::FromVector(Shape::Array(kS32, kept), indices)});
}

}  // namespace xjitc::interpreter
