// Substitution, Cholesky and LU for one small real matrix, with a whole column in a few vectors,
// and LU for a narrow panel of a larger one.

#pragma once

#include <numeric>

#include "runtime_stub/linalg/vectors.h"

namespace xjitc_v2::linalg {

template <typename T, typename Set>
struct Columns : Vectors<T, Set> {
  using Base = Vectors<T, Set>;
  using Base::kLanes, Base::Load, Base::Store;
  using typename Base::Vector;

  static constexpr int kVectors = kMaxSmall / kLanes;

  // The numbers of the rows in vector `v`.
  XJITC_INLINE Vector Rows(int v) {
    Vector rows;
    XJITC_UNROLL for (int lane = 0; lane < kLanes; ++lane) rows[lane] = v * kLanes + lane;
    return rows;
  }

  // Each step waits for the one before, so a few columns of `x` take theirs together.
  template <bool kLower, bool kUnit, int kCount>
  XJITC_INLINE void SubstituteWithin(Matrix<T> a, Matrix<T> x) {
    Vector rest[kCount][kVectors];
    XJITC_UNROLL for (int k = 0; k < kCount; ++k) {
      XJITC_UNROLL for (int v = 0; v < kVectors; ++v) rest[k][v] =
          Load(x.column(k) + v * kLanes, a.rows - v * kLanes);
    }
    XJITC_UNROLL for (int step = 0; step < kMaxSmall; ++step) {
      int j = kLower ? step : kMaxSmall - 1 - step;
      if (j >= a.rows) continue;
      T reciprocal = kUnit ? 1 : 1 / a(j, j);
      Vector known[kCount];
      XJITC_UNROLL for (int k = 0; k < kCount; ++k) {
        // The whole vector is scaled, so that the next step waits for only one shuffle.
        known[k] = Base::Repeat(rest[k][j / kLanes] * reciprocal, j % kLanes);
        x(j, k) = known[k][0];
      }
      XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
        if (kLower ? v < j / kLanes : v > j / kLanes) continue;
        // What this spoils, the other triangle included, is in rows that are already stored.
        Vector column = Load(a.column(j) + v * kLanes, a.rows - v * kLanes);
        XJITC_UNROLL for (int k = 0; k < kCount; ++k) rest[k][v] -= column * known[k];
      }
    }
  }

  XJITC_INLINE void Substitute(const Matrix<T>& a, Triangle triangle, Diagonal diagonal,
                               const Matrix<T>& x) {
    constexpr int kTogether = std::clamp(Set::kRegisters * 3 / 4 / kVectors, 1, 4);
    bool is_unit = diagonal == Diagonal::kUnit, is_lower = triangle == Triangle::kLower;
    int64_t j = 0;
    // Only LU has many columns. For other solves the compiler asks for `SolveRight`.
    for (; is_lower && is_unit && a.rows == kMaxSmall && j + kTogether <= x.columns; j += kTogether)
      SubstituteWithin<true, true, kTogether>(a.Block(0, 0, kMaxSmall, kMaxSmall), x.From(0, j));
    for (; j < x.columns; ++j) {
      Matrix<T> column = x.From(0, j);
      if (is_lower) {
        is_unit ? SubstituteWithin<true, true, 1>(a, column)
                : SubstituteWithin<true, false, 1>(a, column);
      } else {
        is_unit ? SubstituteWithin<false, true, 1>(a, column)
                : SubstituteWithin<false, false, 1>(a, column);
      }
    }
  }

  // Each column takes the updates of those before it. What is above the diagonal is spoiled.
  template <int kCount>
  XJITC_INLINE int64_t FactorCholeskyIn(Matrix<T> a) {
    alignas(Vector) T columns[kCount * kLanes][kCount * kLanes];
    T roots[kCount * kLanes];
    for (int64_t j = 0; j < a.columns; ++j) {
      Vector rest[kCount];
      T square = a(j, j);
      XJITC_UNROLL for (int v = 0; v < kCount; ++v) rest[v] =
          Load(a.column(j) + v * kLanes, a.rows - v * kLanes);
      for (int64_t k = 0; k < j; ++k) {
        T factor = columns[k][j];
        square -= factor * factor;
        XJITC_UNROLL for (int v = 0; v < kCount; ++v) rest[v] -=
            Load(columns[k] + v * kLanes) * factor;
      }
      if (!(square > 0)) return j + 1;
      T reciprocal = 1 / std::sqrt(square);
      XJITC_UNROLL for (int v = 0; v < kCount; ++v)
          Store(columns[j] + v * kLanes, rest[v] * reciprocal);
      roots[j] = std::sqrt(square);
    }
    for (int64_t j = 0; j < a.columns; ++j) {
      XJITC_UNROLL for (int v = 0; v < kCount; ++v)
          Store(a.column(j) + v * kLanes, Load(columns[j] + v * kLanes), a.rows - v * kLanes);
      a(j, j) = roots[j];
    }
    return 0;
  }

  XJITC_INLINE int64_t FactorCholesky(const Matrix<T>& a) {
    return a.rows <= kMaxSmall ? FactorCholeskyIn<kVectors>(a) : FactorCholeskyIn<2 * kVectors>(a);
  }

  // Rows stay where they are until the end, and `order` says where they belong.
  XJITC_INLINE void FactorLu(const Matrix<T>& matrix, int32_t* pivots) {
    Matrix<T> a = matrix;
    alignas(Vector) T columns[kMaxSmall][kMaxSmall];
    int order[kMaxSmall];
    Vector is_open[kVectors];
    std::iota(order, order + kMaxSmall, 0);
    XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
      is_open[v] = Vector() + 1;
      for (int64_t j = 0; j < a.columns; ++j)
        Store(columns[j] + v * kLanes, Load(a.column(j) + v * kLanes, a.rows - v * kLanes));
    }
    for (int k = 0; k < std::min(a.rows, a.columns); ++k) {
      int best = k;
      T largest = std::abs(columns[k][order[k]]);
      for (int i = k + 1; i < a.rows; ++i) {
        T size = std::abs(columns[k][order[i]]);
        best = size > largest ? i : best;
        largest = size > largest ? size : largest;
      }
      pivots[k] = best + 1;
      std::swap(order[k], order[best]);
      int row = order[k];
      T reciprocal = 1 / (largest == 0 ? 1 : columns[k][row]);
      Vector factors[kVectors];
      XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
        is_open[v] = Rows(v) == static_cast<T>(row) ? Vector() : is_open[v];
        Vector old = Load(columns[k] + v * kLanes);
        factors[v] = old * reciprocal;
        StoreBlend(columns[k] + v * kLanes, is_open[v] != 0 ? factors[v] : old);
      }
      for (int64_t j = k + 1; j < a.columns; ++j) {
        T top = columns[j][row];
        XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
          Vector old = Load(columns[j] + v * kLanes);
          StoreBlend(columns[j] + v * kLanes, is_open[v] != 0 ? old - factors[v] * top : old);
        }
      }
    }
    for (int64_t j = 0; j < a.columns; ++j) {
      for (int64_t i = 0; i < a.rows; ++i) a(i, j) = columns[j][order[i]];
    }
  }

  // The first row from `k` on that has the largest magnitude. A NaN counts only in row `k`.
  XJITC_INLINE int64_t FindPivot(const T* column, int64_t k, int64_t count) {
    Vector first = Vector() + static_cast<T>(k);
    Vector largest = Vector() + std::abs(column[k]);
    Vector where = first;
    for (int64_t i = k / kLanes * kLanes; i < count; i += kLanes) {
      Vector rows = Rows(0) + static_cast<T>(i);
      Vector x = rows > first ? Load(column + i, count - i) : Vector();
      Vector size = x > -x ? x : -x;
      where = size > largest ? rows : where;
      largest = size > largest ? size : largest;
    }
    Vector none = Vector() + static_cast<T>(count);
    return static_cast<int64_t>(Base::Least(largest < -Base::Least(-largest) ? none : where)[0]);
  }

  // Vectors keep their places from step to step, so that loads find what the last stores left.
  XJITC_INLINE void FactorPanel(const Matrix<T>& matrix, int32_t* pivots) {
    Matrix<T> a = matrix;
    for (int64_t k = 0; k < a.columns; ++k) {
      int64_t best = FindPivot(a.column(k), k, a.rows);
      pivots[k] = static_cast<int32_t>(best + 1);
      T tops[kPanelColumns];
      for (int64_t j = 0; j < a.columns; ++j) {
        tops[j] = std::exchange(a(best, j), a(k, j));
        a(k, j) = tops[j];
      }
      T reciprocal = tops[k] == 0 ? 1 : 1 / tops[k];
      for (int64_t i = k / kLanes * kLanes; i < a.rows; i += kLanes) {
        if (i > k && i + kLanes <= a.rows) {
          Eliminate(a.Block(i, k, kLanes, a.columns - k), Vector() + 1, reciprocal, tops + k);
        } else {
          Vector below = Rows(0) + static_cast<T>(i - k);
          Eliminate(a.From(i, k), below, reciprocal, tops + k);
        }
      }
    }
  }

  // One step on the first vector of each column, in the lanes where `below` is positive.
  XJITC_INLINE void Eliminate(Matrix<T> a, Vector below, T reciprocal, const T* tops) {
    Vector old = Load(a.column(0), a.rows);
    Vector factors = old * reciprocal;
    Update(a.column(0), below > 0 ? factors : old, a.rows);
    for (int64_t j = 1; j < a.columns; ++j) {
      old = Load(a.column(j), a.rows);
      Update(a.column(j), below > 0 ? old - factors * tops[j] : old, a.rows);
    }
  }

  XJITC_INLINE void Update(T* to, Vector blend, int64_t count) {
    count >= kLanes ? StoreBlend(to, blend) : Store(to, blend, count);
  }
};

}  // namespace xjitc_v2::linalg
