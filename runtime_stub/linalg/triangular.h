// Solves with a triangular matrix, in place. Both halve the problem, so that most of the work is in
// matrix products. Neither reads the other triangle.

#pragma once

#include <utility>

#include "runtime_stub/linalg/kernels.h"
#include "runtime_stub/linalg/small.h"

namespace xjitc_v2::linalg {

struct Range {
  int64_t begin;
  int64_t end;
};

// Where to cut `size` in two, so that the first part is made of whole vectors.
inline int64_t Half(int64_t size) { return size > 16 ? (size + 15) / 32 * 16 : size / 2; }

// The unknowns that are found first, and the others.
inline std::pair<Range, Range> Halves(int64_t size, Triangle triangle) {
  Range low = {0, Half(size)};
  Range high = {low.end, size};
  return triangle == Triangle::kLower ? std::pair(low, high) : std::pair(high, low);
}

template <typename T>
Matrix<T> Part(Matrix<T> a, Range rows, Range columns) {
  return a.Rows(rows.begin, rows.end).Columns(columns.begin, columns.end);
}

// b = a^-1 b. Its vectors run along the columns of `a`.
template <typename T>
void SolveLeft(const Kernels<T>& kernels, const Matrix<T>& a, Triangle triangle, Diagonal diagonal,
               const Matrix<T>& b) {
  if (a.rows > kMaxSmall) {
    auto [early, late] = Halves(a.rows, triangle);
    Matrix<T> known = b.Rows(early.begin, early.end);
    Matrix<T> rest = b.Rows(late.begin, late.end);
    SolveLeft(kernels, Part(a, early, early), triangle, diagonal, known);
    kernels.SubtractProduct(rest, Part(a, late, early), known, Form::kPlain);
    return SolveLeft(kernels, Part(a, late, late), triangle, diagonal, rest);
  }
  if constexpr (kIsComplex<T>) {
    T reciprocals[kMaxSmall];
    InvertDiagonal(a, diagonal, reciprocals);
    for (int64_t j = 0; j < b.columns; ++j) SubstituteSmall(a, triangle, reciprocals, b.column(j));
  } else {
    for (int64_t j = 0; j < b.columns; ++j)
      kernels.substitute_left(a, triangle, diagonal, b.column(j));
  }
}

// b = b a^-H. Its vectors run along the columns of `b`, so it suits many right-hand sides.
template <typename T>
void SolveRight(const Kernels<T>& kernels, const Matrix<T>& a, Triangle triangle, Diagonal diagonal,
                const Matrix<T>& b) {
  if (a.rows > kMaxSmall) {
    auto [early, late] = Halves(a.rows, triangle);
    Matrix<T> known = b.Columns(early.begin, early.end);
    Matrix<T> rest = b.Columns(late.begin, late.end);
    SolveRight(kernels, Part(a, early, early), triangle, diagonal, known);
    kernels.SubtractProduct(rest, known, Part(a, late, early), Form::kAdjoint);
    return SolveRight(kernels, Part(a, late, late), triangle, diagonal, rest);
  }
  T reciprocals[kMaxSmall];
  InvertDiagonal(a, diagonal, reciprocals);
  kernels.substitute_right(a, triangle, reciprocals, b);
}

}  // namespace xjitc_v2::linalg
