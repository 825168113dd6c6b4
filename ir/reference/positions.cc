#include "ir/reference/positions.h"

#include <cstring>
#include <numeric>

namespace xjitc::interpreter {
namespace {

Dims BoxAt(const Dims& dims, const Dims& starts, const Dims& sizes) {
  Dims strides = RowMajorStrides(dims);
  return BoxPositions(
      sizes, strides,
      std::inner_product(starts.begin(), starts.end(), strides.begin(), int64_t{0}));
}

}  // namespace

Dims AllSums(const std::vector<Dims>& terms) {
  Dims sums = {0};
  for (const Dims& list : terms) {
    Dims longer(sums.size() * list.size());
    int64_t* next = longer.data();
    for (int64_t sum : sums) {
      for (int64_t term : list)
        *next++ = sum == kNowhere || term == kNowhere ? kNowhere : sum + term;
    }
    sums = std::move(longer);
  }
  return sums;
}

Dims BoxPositions(const Dims& sizes, const Dims& strides, int64_t first) {
  Dims positions(Product(sizes), first);
  if (positions.empty()) return positions;
  // Each dimension repeats all that the faster ones have listed.
  int64_t* list = positions.data();
  int64_t listed = 1;
  for (int64_t d = std::ssize(sizes) - 1; d >= 0; --d) {
    int64_t end = listed * sizes[d], stride = strides[d];
    for (int64_t i = listed; i < end; ++i) list[i] = list[i - listed] + stride;
    listed = end;
  }
  return positions;
}

Dims PositionsAlong(const Dims& dims, const Dims& dimensions) {
  return BoxPositions(Pick(dims, dimensions), Pick(RowMajorStrides(dims), dimensions));
}

Dims WindowTaps(const WindowDimension& window, int64_t size, int64_t place) {
  Dims taps(window.size, kNowhere);
  for (int64_t tap = 0; tap < window.size; ++tap) {
    int64_t dilated = place * window.stride + tap * window.window_dilation - window.padding_low;
    int64_t index = dilated / window.base_dilation;
    if (dilated >= 0 && dilated % window.base_dilation == 0 && index < size) taps[tap] = index;
  }
  return taps;
}

Dims WindowPositions(const Window& window, const Dims& sizes, const Dims& strides,
                     const Dims& index) {
  std::vector<Dims> terms;
  for (size_t d = 0; d < window.size(); ++d) {
    terms.push_back(WindowTaps(window[d], sizes[d], index[d]));
    for (int64_t& tap : terms.back()) tap = tap == kNowhere ? kNowhere : tap * strides[d];
  }
  return AllSums(terms);
}

bool NextIndex(Dims& index, const Dims& dims) {
  for (int64_t d = std::ssize(dims) - 1; d >= 0; --d) {
    if (++index[d] < dims[d]) return true;
    index[d] = 0;
  }
  return false;
}

Literal Take(const Literal& source, const Dims& positions, const Dims& dims) {
  Literal result(Shape::Array(source.shape().type, dims));
  int size = ByteWidth(source.shape().type);
  const std::byte* from = source.bytes().data();
  std::byte* to = result.mutable_bytes().data();
  for (int64_t position : positions) {
    std::memcpy(to, from + position * size, size);
    to += size;
  }
  return result;
}

void Put(Literal& target, const Dims& positions, const Literal& values) {
  int size = ByteWidth(target.shape().type);
  const std::byte* from = values.bytes().data();
  std::byte* to = target.mutable_bytes().data();
  for (int64_t position : positions) {
    if (position != kNowhere) std::memcpy(to + position * size, from, size);
    from += size;
  }
}

Literal Filled(const Literal& scalar, const Dims& dims) {
  return Take(scalar, Dims(Product(dims)), dims);
}

Literal Box(const Literal& array, const Dims& starts, const Dims& sizes) {
  return Take(array, BoxAt(array.shape().dims, starts, sizes), sizes);
}

void PutBox(Literal& target, const Dims& starts, const Literal& values) {
  Put(target, BoxAt(target.shape().dims, starts, values.shape().dims), values);
}

}  // namespace xjitc::interpreter
