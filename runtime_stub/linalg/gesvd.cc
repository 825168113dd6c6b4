// The singular value decomposition of a matrix that is no wider than tall. Reflectors reduce it to
// a real bidiagonal one. If that is small, or no vectors are wanted, the Golub-Kahan iteration then
// diagonalizes it (Golub and Van Loan, section 8.6); otherwise `divide.h` does. Each value is right
// to a few roundoffs of the largest.

#include <utility>

#include "runtime_stub/linalg/divide.h"
#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/reduce.h"
#include "runtime_stub/linalg/rotation.h"

namespace xjitc_v2::linalg {
namespace {

template <typename T>
struct Bidiagonal {
  using R = Real<T>;

  int64_t size;
  R* diagonal;
  R* above;  // Element i is at (i, i + 1).
  Basis<T> u;
  Basis<T> v;

  // Where diagonal[row] is zero, rotates the rest of its row into the rows below, which splits the
  // block there.
  void ClearRow(int64_t row, int64_t last) {
    diagonal[row] = 0;
    R bulge = std::exchange(above[row], 0);
    for (int64_t i = row + 1; i <= last; ++i) {
      auto rotation = Rotation<R>::Zeroing(diagonal[i], std::exchange(bulge, 0));
      diagonal[i] = rotation.length;
      if (i < last) rotation.Apply(above[i], bulge);
      u.Rotate(i, row, rotation);
    }
  }

  // One implicit QR step on B^T B, which shrinks above[last - 1].
  void Sweep(int64_t first, int64_t last) {
    auto column_square = [&](int64_t j) {
      return diagonal[j] * diagonal[j] + (j > first ? above[j - 1] * above[j - 1] : 0);
    };
    R lead = column_square(first) - WilkinsonShift(column_square(last),
                                                   diagonal[last - 1] * above[last - 1],
                                                   column_square(last - 1));
    R bulge = diagonal[first] * above[first];
    for (int64_t i = first; i < last; ++i) {
      auto columns = Rotation<R>::Zeroing(lead, std::exchange(bulge, 0));
      if (i > first) above[i - 1] = columns.length;
      columns.Apply(diagonal[i], above[i]);
      columns.Apply(bulge, diagonal[i + 1]);
      v.Rotate(i, i + 1, columns);

      auto rows = Rotation<R>::Zeroing(diagonal[i], std::exchange(bulge, 0));
      diagonal[i] = rows.length;
      rows.Apply(above[i], diagonal[i + 1]);
      if (i + 1 < last) rows.Apply(bulge, above[i + 1]);
      u.Rotate(i, i + 1, rows);
      lead = above[i];
    }
  }

  bool Diagonalize() {
    R norm = std::max(Peak(Matrix<R>{diagonal, size, 1}), Peak(Matrix<R>{above, size - 1, 1}));
    auto negligible = [&](R x) { return std::abs(x) <= kRoundoff<R> * norm; };
    int64_t sweeps_left = kMaxSweepsPerValue * size;
    for (int64_t last = size - 1; last > 0;) {
      int64_t first = last;
      while (first > 0 && !negligible(above[first - 1])) --first;
      if (first > 0) above[first - 1] = 0;
      int64_t zero = std::find_if(diagonal + first, diagonal + last, negligible) - diagonal;
      if (first == last) {
        --last;
      } else if (zero < last) {
        ClearRow(zero, last);
      } else {
        if (sweeps_left-- == 0) return false;
        Sweep(first, last);
      }
    }
    return true;
  }
};

// Makes the values positive and descending.
template <typename T>
void Sort(Real<T>* values, int64_t count, Matrix<T> left, Matrix<T> right) {
  for (int64_t i = 0; i < count; ++i) {
    if (values[i] < 0) Scale(right.column(i), right.rows, T(-1));
    values[i] = std::abs(values[i]);
  }
  for (int64_t i = 0; i < count; ++i) {
    int64_t largest = std::max_element(values + i, values + count) - values;
    std::swap(values[i], values[largest]);
    SwapColumns(left, i, largest);
    SwapColumns(right, i, largest);
  }
}

template <typename T>
bool Decompose(const Problem<T>& problem) {
  const Kernels<T>& kernels = problem.kernels();
  Real<T>* values = problem.template Output<Real<T>>(0);
  Real<T>* above = problem.template Output<Real<T>>(7);
  Reflectors<T> left = {problem.CopyMatrix(0, 2), problem.Output(4)};
  Reflectors<T> right = {problem.OutputMatrix(3), problem.Output(5)};
  bool wants_vectors = problem.HasOutput(8);
  Matrix<T> u = wants_vectors ? problem.OutputMatrix(8) : Matrix<T>();
  Matrix<T> v = wants_vectors ? problem.OutputMatrix(9) : Matrix<T>();
  Matrix<T> corner = u.Block(0, 0, v.rows, v.rows);
  int64_t n = left.vectors.columns;
  SetIdentity(u);
  SetIdentity(v);
  Real<T> scale = Normalize(left.vectors);
  std::fill_n(values, n, scale);
  if (std::isnan(scale) || left.vectors.rows < n) return false;

  Bidiagonalizer<T>(kernels, left, right, problem.Output(6)).Run(values, above);
  if (wants_vectors && n >= kMinSizeToDivide) {
    DivideAndConquer(kernels.real(), {values, above, AsReal(corner), AsReal(v),
                                      AsReal(problem.OutputMatrix(10)), problem.Output(11)});
    WidenReal(corner);
    WidenReal(v);
  } else {
    Bidiagonal<T> bidiagonal = {
        n,
        values,
        above,
        {kernels, Side::kLeft, wants_vectors ? problem.Output(10) : nullptr, v.rows},
        {kernels, Side::kRight, wants_vectors ? problem.Output(11) : nullptr, v.rows}};
    if (!bidiagonal.Diagonalize()) return false;
    bidiagonal.u.CopyTo(corner);
    bidiagonal.v.CopyTo(v);
  }
  Sort(values, n, corner, v);
  Scale(values, n, scale);
  if (!wants_vectors) return true;
  MultiplyByQ(kernels, left.vectors, left.tau, Form::kPlain, u);
  MultiplyByShiftedQ(kernels, right.vectors, right.tau, v);
  return true;
}

}  // namespace

extern "C" int xjitc_v2_linalg_gesvd(const xjitc_call* call) {
  return SolveRest(call, /*info=*/1, GesvdInLanes(*call),
                   [](auto problem) { return Decompose(problem); });
}

}  // namespace xjitc_v2::linalg
