// Lists of dimension sizes or dimension numbers, and the small algebra on them.

#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace xjitc {

using Dims = std::vector<int64_t>;

int64_t Product(const Dims& sizes);
// {begin, begin + 1, ..., end - 1}.
Dims Sequence(int64_t begin, int64_t end);
bool Contains(const Dims& list, int64_t value);
// The position of `value` in `list`, which must hold it.
int64_t IndexOf(const Dims& list, int64_t value);
// The numbers below `rank` that `dimensions` lacks, ascending.
Dims Complement(const Dims& dimensions, int64_t rank);
bool IsPermutation(const Dims& list, int64_t rank);
Dims InversePermutation(const Dims& permutation);
// The distance in elements between neighbours along each dimension of a row-major array.
Dims RowMajorStrides(const Dims& sizes);

template <typename T = int64_t>
std::vector<T> Join(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// result[i] = values[positions[i]]: a permutation, or a choice of some.
template <typename T>
std::vector<T> Pick(const std::vector<T>& values, const Dims& positions) {
  std::vector<T> result;
  result.reserve(positions.size());
  for (int64_t position : positions) result.push_back(values[position]);
  return result;
}

// For a positive `divisor`.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t CeilDiv(int64_t value, int64_t divisor) { return -FloorDiv(-value, divisor); }
constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}
// The powers of two at or above `value`, and at or below it.
constexpr int64_t CeilPowerOfTwo(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(value));
}
constexpr int64_t FloorPowerOfTwo(int64_t value) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(value));
}

}  // namespace xjitc
