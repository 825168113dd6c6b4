// Solves with a triangular matrix, in place. Both halve the problem, so that most of the work is in
// matrix products. Neither reads the other triangle.

#pragma once

#include <utility>

#include "runtime_stub/linalg/kernels.h"
#include "runtime_stub/linalg/small.h"

namespace xjitc_v2::linalg {

// Where to cut `size` in two, so that the first part is made of whole vectors.
inline int64_t Half(int64_t size) { return size > 16 ? (size + 15) / 32 * 16 : size / 2; }

// The unknowns that are found first, and the others.
inline std::pair<Range, Range> Halves(int64_t size, Triangle triangle) {
  Range low = {0, Half(size)};
  Range high = {low.end, size};
  return triangle == Triangle::kLower ? std::pair(low, high) : std::pair(high, low);
}

// Threads take their own right-hand sides for a triangle up to this size. A larger one would leave
// the caches before each few of them, so they share its products instead.
inline constexpr int64_t kMaxTriangleOfTask = 512;

// b = a^-1 b. Its vectors run along the columns of `a`.
template <typename T>
void SolveLeft(const Kernels<T>& kernels, const Matrix<T>& a, Triangle triangle, Diagonal diagonal,
               const Matrix<T>& b) {
  constexpr int64_t kColumns = 24;
  int64_t cycles = Kernels<T>::Cycles(b.columns * a.rows * (a.rows + 100));
  if (a.rows <= kMaxTriangleOfTask && kernels.Forks(b.columns, kColumns, cycles)) {
    return kernels.Share(b.columns, kColumns, cycles,
                         [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                           SolveLeft(own, a, triangle, diagonal, b.Columns(begin, end));
                         });
  }
  if (a.rows > kMaxSmall) {
    auto [early, late] = Halves(a.rows, triangle);
    SolveLeft(kernels, a.Rows(early).Columns(early), triangle, diagonal, b.Rows(early));
    kernels.SubtractProduct(b.Rows(late), a.Rows(late).Columns(early), b.Rows(early), Form::kPlain);
    return SolveLeft(kernels, a.Rows(late).Columns(late), triangle, diagonal, b.Rows(late));
  }
  if constexpr (kIsComplex<T>) {
    T reciprocals[kMaxSmall];
    InvertDiagonal(a, diagonal, reciprocals);
    for (int64_t j = 0; j < b.columns; ++j) SubstituteSmall(a, triangle, reciprocals, b.column(j));
  } else {
    kernels.substitute_left(a, triangle, diagonal, b);
  }
}

// b = b a^-H. Its vectors run along the columns of `b`, so it suits many right-hand sides.
template <typename T>
void SolveRight(const Kernels<T>& kernels, const Matrix<T>& a, Triangle triangle, Diagonal diagonal,
                const Matrix<T>& b) {
  constexpr int64_t kRows = Kernels<T>::kStripRows;
  int64_t cycles = Kernels<T>::Cycles(b.rows * a.rows * a.rows);
  if (a.rows <= kMaxTriangleOfTask && kernels.Forks(b.rows, kRows, cycles)) {
    return kernels.Share(b.rows, kRows, cycles,
                         [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                           SolveRight(own, a, triangle, diagonal, b.Rows(begin, end));
                         });
  }
  if (a.rows > kMaxSmall) {
    auto [early, late] = Halves(a.rows, triangle);
    SolveRight(kernels, a.Rows(early).Columns(early), triangle, diagonal, b.Columns(early));
    kernels.SubtractProduct(b.Columns(late), b.Columns(early), a.Rows(late).Columns(early),
                            Form::kAdjoint);
    return SolveRight(kernels, a.Rows(late).Columns(late), triangle, diagonal, b.Columns(late));
  }
  T reciprocals[kMaxSmall];
  InvertDiagonal(a, diagonal, reciprocals);
  kernels.substitute_right(a, triangle, reciprocals, b);
}

}  // namespace xjitc_v2::linalg
