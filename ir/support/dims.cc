#include "ir/support/dims.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "ir/support/error.h"

namespace xjitc {

int64_t Product(const Dims& sizes) {
  if (Contains(sizes, 0)) return 0;  // The other sizes may overflow.
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

Dims Sequence(int64_t begin, int64_t end) {
  Dims result(std::max<int64_t>(end - begin, 0));
  std::iota(result.begin(), result.end(), begin);
  return result;
}

bool Contains(const Dims& list, int64_t value) {
  return std::ranges::find(list, value) != list.end();
}

int64_t IndexOf(const Dims& list, int64_t value) {
  CHECK(Contains(list, value));
  return std::ranges::find(list, value) - list.begin();
}

Dims Complement(const Dims& dimensions, int64_t rank) {
  Dims result = Sequence(0, rank);
  std::erase_if(result, [&](int64_t dimension) { return Contains(dimensions, dimension); });
  return result;
}

bool IsPermutation(const Dims& list, int64_t rank) {
  return std::ssize(list) == rank && Complement(list, rank).empty();
}

Dims InversePermutation(const Dims& permutation) {
  Dims inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

Dims RowMajorStrides(const Dims& sizes) {
  if (Contains(sizes, 0)) return Dims(sizes.size(), 0);
  Dims strides(sizes.size(), 1);
  for (int64_t i = std::ssize(sizes) - 1; i > 0; --i) strides[i - 1] = strides[i] * sizes[i];
  return strides;
}

}  // namespace xjitc
