// Cholesky, LU and substitution for small matrices, as plain loops.
//
// The element type V is a number, or a vector that holds the same element of several matrices. So
// `info` and pivots are counted in V's real type.

#pragma once

#include <bit>

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/matrix.h"

namespace xjitc_v2::linalg {

enum class Triangle : uint8_t { kLower, kUpper };
enum class Diagonal : uint8_t { kStored, kUnit };

// Up to this size, one matrix is quicker here than in the blocked routines.
constexpr int64_t kMaxSmall = 16;

// Leaves the factor in the lower triangle, and gives LAPACK's `info`.
template <typename V>
XJITC_INLINE Real<V> FactorSmallCholesky(Matrix<V> a) {
  using R = Real<V>;
  R info = {};
  R position = {};
  for (int64_t j = 0; j < a.columns; ++j) {
    position += 1;
    R square = Re(a(j, j));
    for (int64_t k = 0; k < j; ++k) square -= Re(a(j, k) * Conj(a(j, k)));
    info = info != 0 ? info : square > 0 ? info : position;
    R root = SquareRoot(square);
    V reciprocal = 1 / root;
    a(j, j) = root;
    // Several rows at a time share the loads of row j. The last one is repeated to fill them up.
    constexpr int kRows = 4;
    for (int64_t i = j + 1; i < a.rows; i += kRows) {
      int64_t rows[kRows];
      V rest[kRows];
      XJITC_UNROLL for (int r = 0; r < kRows; ++r) {
        rows[r] = std::min(i + r, a.rows - 1);
        rest[r] = a(rows[r], j);
      }
      for (int64_t k = 0; k < j; ++k) {
        XJITC_UNROLL for (int r = 0; r < kRows; ++r) rest[r] -= a(rows[r], k) * Conj(a(j, k));
      }
      XJITC_UNROLL for (int r = 0; r < kRows; ++r) a(rows[r], j) = rest[r] * reciprocal;
    }
  }
  return info;
}

template <typename V>
XJITC_INLINE void InvertDiagonal(Matrix<V> a, Diagonal diagonal, V* reciprocals) {
  V one = Real<V>{} + 1;
  for (int64_t i = 0; i < a.rows; ++i)
    reciprocals[i] = diagonal == Diagonal::kUnit ? one : one / a(i, i);
}

// x = a^-1 x.
template <typename V>
XJITC_INLINE void SubstituteSmall(Matrix<V> a, Triangle triangle, const V* reciprocals, V* x) {
  int64_t step = triangle == Triangle::kLower ? 1 : -1;
  int64_t first = triangle == Triangle::kLower ? 0 : a.rows - 1;
  int64_t end = first + step * a.rows;
  for (int64_t k = first; k != end; k += step) {
    V known = x[k] = x[k] * reciprocals[k];
    for (int64_t i = k + step; i != end; i += step) x[i] -= a(i, k) * known;
  }
}

// For a vector that keeps some of the lanes that were there. Clang would store only the others,
// under a mask, which takes AMD's cores a dozen cycles.
template <typename V>
XJITC_INLINE void StoreBlend(void* to, V vector) {
  typedef V Unaligned [[gnu::aligned(1), gnu::may_alias]];
  *static_cast<volatile Unaligned*>(to) = vector;
}

// Swaps row `k` with row `pivot`, which counts from 1 and differs from lane to lane.
template <typename V>
XJITC_INLINE void BringUpRow(Matrix<V> a, int64_t k, Real<V> pivot) {
  if constexpr (std::is_floating_point_v<Real<V>>) {
    for (int64_t j = 0; j < a.columns; ++j)
      std::swap(a(k, j), a(static_cast<int64_t>(pivot) - 1, j));
  } else {
    static_assert(kMaxSizeInLanes <= 64);
    uint64_t rows = 0;
    for (size_t lane = 0; lane < sizeof(V) / sizeof(pivot[0]); ++lane)
      rows |= uint64_t{1} << (static_cast<int>(pivot[lane]) - 1);
    for (rows &= ~(uint64_t{1} << k); rows != 0; rows &= rows - 1) {
      int i = std::countr_zero(rows);
      auto is_chosen = pivot == static_cast<float>(i + 1);
      for (int64_t j = 0; j < a.columns; ++j) {
        V upper = a(k, j), lower = a(i, j);
        StoreBlend(&a(k, j), is_chosen ? lower : upper);
        StoreBlend(&a(i, j), is_chosen ? upper : lower);
      }
    }
  }
}

// With partial pivoting. Gives LAPACK's `info`.
template <typename V>
XJITC_INLINE Real<V> FactorSmallLu(Matrix<V> a, Real<V>* pivots) {
  using R = Real<V>;
  R info = {};
  R position = {};
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    position += 1;
    R largest = Magnitude(a(k, k));
    R pivot = position;
    R row = position;
    for (int64_t i = k + 1; i < a.rows; ++i) {
      row += 1;
      R size = Magnitude(a(i, k));
      pivot = size > largest ? row : pivot;
      largest = size > largest ? size : largest;
    }
    pivots[k] = pivot;
    info = info != 0 ? info : largest == 0 ? position : info;
    BringUpRow(a, k, pivot);
    V one = R{} + 1;
    V reciprocal = one / (largest == 0 ? one : a(k, k));
    for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) *= reciprocal;
    for (int64_t j = k + 1; j < a.columns; ++j) {
      V factor = a(k, j);
      for (int64_t i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * factor;
    }
  }
  return info;
}

}  // namespace xjitc_v2::linalg
