// Diagonalizes a tridiagonal or bidiagonal matrix by divide and conquer, so that most of the work
// on its vectors is in matrix products (Demmel, Applied Numerical Linear Algebra, 5.3.3).

#pragma once

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v2::linalg {

// A smaller matrix is left to the QR iteration, as in LAPACK.
constexpr int64_t kMinSizeToDivide = 26;
// `Band::workspace` needs so much for each row.
constexpr int64_t kDivideBytesPerRow = 72;

// All matrices are square. The values end up on `diagonal`, in no order.
template <typename R>
struct Band {
  R* diagonal;
  R* above;        // Element i is at (i, i + 1).
  Matrix<R> left;  // Receives the left singular vectors. Empty for a symmetric matrix.
  Matrix<R> right;
  Matrix<R> spare;
  void* workspace;
};

template <typename R>
void DivideAndConquer(const Kernels<R>& kernels, const Band<R>& band);

// A real matrix in the same memory, each column at the start of the one in `a`.
template <typename T>
Matrix<Real<T>> AsReal(Matrix<T> a) {
  return {reinterpret_cast<Real<T>*>(a.data), a.rows, a.columns,
          kIsComplex<T> ? 2 * a.stride : a.stride};
}

// a = AsReal(a).
template <typename T>
void WidenReal(Matrix<T> a) {
  for (int64_t j = 0; kIsComplex<T> && j < a.columns; ++j) {
    Real<T>* parts = AsReal(a).column(j);
    for (int64_t i = a.rows; i-- > 0;) {
      parts[2 * i] = parts[i];
      parts[2 * i + 1] = 0;
    }
  }
}

}  // namespace xjitc_v2::linalg
