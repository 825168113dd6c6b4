// A view of a column-major matrix, and the simplest things to do with one.

#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime_stub/linalg/scalar.h"

namespace xjitc_v2::linalg {

struct Range {
  int64_t begin;
  int64_t end;
};

template <typename T>
struct Matrix {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;  // From one column to the next, in elements.

  T& operator()(int64_t i, int64_t j) const { return data[j * stride + i]; }
  T* column(int64_t j) const { return data + j * stride; }

  Matrix Block(int64_t i, int64_t j, int64_t block_rows, int64_t block_columns) const {
    return {column(j) + i, block_rows, block_columns, stride};
  }
  Matrix Rows(int64_t begin, int64_t end) const { return Block(begin, 0, end - begin, columns); }
  Matrix Columns(int64_t begin, int64_t end) const { return Block(0, begin, rows, end - begin); }
  Matrix Rows(Range range) const { return Rows(range.begin, range.end); }
  Matrix Columns(Range range) const { return Columns(range.begin, range.end); }
  // All that is below and to the right of (i, j), itself included.
  Matrix From(int64_t i, int64_t j) const { return Block(i, j, rows - i, columns - j); }
};

template <typename T>
void Scale(T* x, int64_t count, T factor) {
  for (int64_t i = 0; i < count; ++i) x[i] *= factor;
}

template <typename T>
void SetIdentity(Matrix<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) a(i, j) = i == j ? 1 : 0;
  }
}

template <typename T>
XJITC_INLINE void ClearAboveDiagonal(Matrix<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) std::fill_n(a.column(j), std::min(j, a.rows), T{});
}

template <typename T>
void SwapColumns(Matrix<T> a, int64_t first, int64_t second) {
  if (first != second)
    std::swap_ranges(a.column(first), a.column(first) + a.rows, a.column(second));
}

// The largest magnitude of any real or imaginary part, or NaN if one is NaN.
template <typename T>
Real<T> Peak(Matrix<T> a) {
  Real<T> peak = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) {
      for (Real<T> part : {Re(a(i, j)), Im(a(i, j))}) {
        if (std::isnan(part)) return part;
        peak = std::max(peak, std::abs(part));
      }
    }
  }
  return peak;
}

// Divides `a` by a power of two that brings its peak near 1, so that squares of its elements are
// safe. Gives that power, or NaN if `a` is not finite.
template <typename T>
Real<T> Normalize(Matrix<T> a) {
  using R = Real<T>;
  R peak = Peak(a);
  if (!std::isfinite(peak)) return std::numeric_limits<R>::quiet_NaN();
  int exponent = std::ilogb(std::clamp(peak, kSmallestNormal<R>, 1 / kSmallestNormal<R>));
  for (int64_t j = 0; j < a.columns; ++j)
    Scale(a.column(j), a.rows, T(std::ldexp(R(1), -exponent)));
  return std::ldexp(R(1), exponent);
}

}  // namespace xjitc_v2::linalg
