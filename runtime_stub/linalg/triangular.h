// Solves with a lower triangular matrix, in place. Both halve the problem, so that most of the work
// is in matrix products. Neither reads above the diagonal.

#pragma once

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v1::linalg {

enum class Diagonal : uint8_t { kStored, kUnit };

// Where to cut `size` in two, so that the first part is made of whole vectors.
inline int64_t Half(int64_t size) { return size > 16 ? (size + 15) / 32 * 16 : size / 2; }

// Up to this size, a solve goes one row or column at a time.
constexpr int64_t kMaxSubstitution = 16;

// b = l^-1 b. Its vectors run along the columns of `l`.
template <typename T>
void SolveLeft(const Kernels<T>& kernels, Matrix<T> l, Diagonal diagonal, Matrix<T> b) {
  int64_t n = l.rows;
  if (n > kMaxSubstitution) {
    int64_t half = Half(n);
    SolveLeft(kernels, l.Block(0, 0, half, half), diagonal, b.Rows(0, half));
    kernels.SubtractProduct(b.From(half, 0), l.Block(half, 0, n - half, half), b.Rows(0, half),
                            Form::kPlain);
    return SolveLeft(kernels, l.From(half, half), diagonal, b.From(half, 0));
  }
  T reciprocals[kMaxSubstitution];
  for (int64_t i = 0; i < n; ++i)
    reciprocals[i] = diagonal == Diagonal::kStored ? T(1) / l(i, i) : T(1);
  // Several columns at a time keep the CPU busy while each waits for its last unknown.
  constexpr int64_t kTogether = 4;
  for (int64_t j = 0; j < b.columns; j += kTogether) {
    T* x[kTogether];
    for (int64_t c = 0; c < kTogether; ++c) x[c] = b.column(std::min(j + c, b.columns - 1));
    for (int64_t i = 0; i < n; ++i) {
      T rest[kTogether];
      for (int64_t c = 0; c < kTogether; ++c) rest[c] = x[c][i];
      for (int64_t k = 0; k < i; ++k) {
        for (int64_t c = 0; c < kTogether; ++c) rest[c] -= l(i, k) * x[c][k];
      }
      for (int64_t c = 0; c < kTogether; ++c) x[c][i] = rest[c] * reciprocals[i];
    }
  }
}

// b = b l^-H. Its vectors run along the columns of `b`, so it suits many right-hand sides.
template <typename T>
void SolveRight(const Kernels<T>& kernels, Matrix<T> l, Diagonal diagonal, Matrix<T> b) {
  int64_t n = l.rows;
  if (n > kMaxSubstitution) {
    int64_t half = Half(n);
    SolveRight(kernels, l.Block(0, 0, half, half), diagonal, b.Columns(0, half));
    kernels.SubtractProduct(b.From(0, half), b.Columns(0, half), l.Block(half, 0, n - half, half),
                            Form::kAdjoint);
    return SolveRight(kernels, l.From(half, half), diagonal, b.From(0, half));
  }
  for (int64_t j = 0; j < n; ++j) {
    kernels.subtract_product(b.Columns(j, j + 1), b.Columns(0, j), l.Block(j, 0, 1, j),
                             Form::kAdjoint);
    if (diagonal == Diagonal::kStored) kernels.scale(b.column(j), T(1) / Conj(l(j, j)), b.rows);
  }
}

}  // namespace xjitc_v1::linalg
