// Solves with a lower triangular matrix, in place. Both halve the problem, so that most of the work
// is in matrix products. Neither reads above the diagonal.

#pragma once

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v1::linalg {

enum class Diagonal : uint8_t { kStored, kUnit };

// Where to cut `size` in two, so that the first part is made of whole vectors.
inline int64_t Half(int64_t size) { return size > 32 ? (size + 16) / 32 * 16 : size / 2; }

// b = l^-1 b. Its vectors run along the columns of `l`.
template <typename T>
void SolveLeft(const Kernels<T>& kernels, Matrix<T> l, Diagonal diagonal, Matrix<T> b) {
  int64_t n = l.rows;
  if (n > 32) {
    int64_t half = Half(n);
    Matrix<T> top = b.Block(0, 0, half, b.columns);
    SolveLeft(kernels, l.Block(0, 0, half, half), diagonal, top);
    kernels.subtract_product(b.From(half, 0), l.Block(half, 0, n - half, half), top, Form::kPlain);
    return SolveLeft(kernels, l.From(half, half), diagonal, b.From(half, 0));
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; diagonal == Diagonal::kStored && j < b.columns; ++j) b(i, j) = b(i, j) / l(i, i);
    kernels.subtract_product(b.From(i + 1, 0), l.Block(i + 1, i, n - i - 1, 1),
                             b.Block(i, 0, 1, b.columns), Form::kPlain);
  }
}

// b = b l^-H. Its vectors run along the columns of `b`, so it suits many right-hand sides.
template <typename T>
void SolveRight(const Kernels<T>& kernels, Matrix<T> l, Diagonal diagonal, Matrix<T> b) {
  int64_t n = l.rows;
  if (n == 1) {
    if (diagonal == Diagonal::kStored) Scale(b.data, b.rows, T(1) / Conj(l(0, 0)));
    return;
  }
  int64_t half = Half(n);
  Matrix<T> left = b.Block(0, 0, b.rows, half);
  SolveRight(kernels, l.Block(0, 0, half, half), diagonal, left);
  kernels.subtract_product(b.From(0, half), left, l.Block(half, 0, n - half, half), Form::kAdjoint);
  SolveRight(kernels, l.From(half, half), diagonal, b.From(0, half));
}

}  // namespace xjitc_v1::linalg
