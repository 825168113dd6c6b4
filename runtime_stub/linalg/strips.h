// A strip is a few vectors' worth of a matrix's rows, of which the last vector may be partial.

#pragma once

#include "runtime_stub/linalg/vectors.h"

namespace xjitc_v2::linalg {

template <typename T, typename Set>
struct Strips : Vectors<T, Set> {
  using Base = Vectors<T, Set>;
  using Base::kWidth, Base::Load, Base::Store;
  using typename Base::Vector;

  static constexpr int kStripVectors = Set::kRegisters / 8;

  // `Loop<n>::Run(first_row, rows, args...)` takes a strip of n vectors.
  template <template <int> typename Loop>
  XJITC_INLINE void ForEachStrip(int64_t rows, const auto&... args) {
    for (int64_t row = 0; row < rows;) {
      int64_t left = rows - row;
      int vectors = left > (kStripVectors - 1) * kWidth ? kStripVectors : left > kWidth ? 2 : 1;
      int64_t count = std::min<int64_t>(left, vectors * kWidth);
      if (vectors == kStripVectors) {
        Loop<kStripVectors>::Run(row, count, args...);
      } else if (vectors == 2) {
        Loop<2>::Run(row, count, args...);
      } else {
        Loop<1>::Run(row, count, args...);
      }
      row += count;
    }
  }

  template <int kVectors>
  struct Strip {
    Vector vectors[kVectors];

    XJITC_INLINE int64_t Count(int v, int64_t rows) {
      return v + 1 < kVectors ? kWidth : rows - v * kWidth;
    }
    XJITC_INLINE Strip Read(const T* from, int64_t rows) {
      Strip strip;
      XJITC_UNROLL for (int v = 0; v < kVectors; ++v) strip.vectors[v] =
          Load(from + v * kWidth, Count(v, rows));
      return strip;
    }
    XJITC_INLINE void Write(T* to, const Strip& strip, int64_t rows) {
      XJITC_UNROLL for (int v = 0; v < kVectors; ++v)
          Store(to + v * kWidth, strip.vectors[v], Count(v, rows));
    }
  };
};

}  // namespace xjitc_v2::linalg
