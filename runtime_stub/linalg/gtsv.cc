// Solves a tridiagonal system by Gaussian elimination with partial pivoting.

#include "runtime_stub/linalg/problem.h"

namespace xjitc_v2::linalg {
namespace {

// The smallest pivot that the option `perturb` allows: one roundoff of the largest element.
template <typename T>
Real<T> LeastPivot(const T* below, const T* diagonal, const T* above, int64_t n) {
  Real<T> peak = Magnitude(diagonal[0]);
  for (int64_t i = 1; i < n; ++i) {
    peak = std::max({peak, Magnitude(below[i]), Magnitude(diagonal[i]), Magnitude(above[i - 1])});
  }
  return std::max(2 * kRoundoff<Real<T>> * peak, kSmallestNormal<Real<T>>);
}

template <typename T>
void Enlarge(T& pivot, Real<T> least) {
  if (Magnitude(pivot) < least) pivot = std::copysign(least, Re(pivot));
}

// Row i of the matrix is (below[i], diagonal[i], above[i]). A swap of rows fills in a second
// superdiagonal, which for row i takes the place of below[i + 1]. Gives LAPACK's `info`.
template <typename T>
int32_t Eliminate(T* below, T* diagonal, T* above, Matrix<T> b, Real<T> least_pivot) {
  int64_t n = b.rows;
  for (int32_t i = 0; i + 1 < n; ++i) {
    T pivot_row[] = {diagonal[i], above[i], T(0)};
    T next_row[] = {below[i + 1], diagonal[i + 1], i + 2 < n ? above[i + 1] : T(0)};
    bool swapped = Magnitude(next_row[0]) > Magnitude(pivot_row[0]);
    if (swapped) std::swap(pivot_row, next_row);
    Enlarge(pivot_row[0], least_pivot);
    if (pivot_row[0] == T(0)) return i + 1;
    T factor = next_row[0] / pivot_row[0];
    diagonal[i] = pivot_row[0];
    above[i] = pivot_row[1];
    diagonal[i + 1] = next_row[1] - factor * pivot_row[1];
    if (i + 2 < n) {
      below[i + 1] = pivot_row[2];
      above[i + 1] = next_row[2] - factor * pivot_row[2];
    }
    for (int64_t j = 0; j < b.columns; ++j) {
      if (swapped) std::swap(b(i, j), b(i + 1, j));
      b(i + 1, j) -= factor * b(i, j);
    }
  }
  Enlarge(diagonal[n - 1], least_pivot);
  return diagonal[n - 1] == T(0) ? static_cast<int32_t>(n) : 0;
}

template <typename T>
void SubstituteBack(const T* below, const T* diagonal, const T* above, T* x, int64_t n) {
  for (int64_t i = n - 1; i >= 0; --i) {
    if (i + 1 < n) x[i] -= above[i] * x[i + 1];
    if (i + 2 < n) x[i] -= below[i + 1] * x[i + 2];
    x[i] = x[i] / diagonal[i];
  }
}

}  // namespace

extern "C" int xjitc_v2_linalg_gtsv(const xjitc_call* call) {
  return SolveBatch(call, []<typename T>(Problem<T> problem) {
    Matrix<T> b = problem.CopyMatrix(0, 0);
    T* below = problem.Copy(1, 1);
    T* diagonal = problem.Copy(2, 2);
    T* above = problem.Copy(3, 3);
    Real<T> least = problem.Has("perturb") ? LeastPivot(below, diagonal, above, b.rows) : 0;
    int32_t info = Eliminate(below, diagonal, above, b, least);
    for (int64_t j = 0; j < b.columns; ++j) {
      SubstituteBack(below, diagonal, above, b.column(j), b.rows);
    }
    *problem.template Output<int32_t>(4) = info;
  });
}

}  // namespace xjitc_v2::linalg
