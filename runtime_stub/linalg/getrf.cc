// LU factorization with partial pivoting. It factors the left half of the columns, updates the
// right half, and factors that, so that most of the work is in matrix products.

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v2::linalg {
namespace {

// Each step of a panel passes over all of it, which should stay in the first cache.
constexpr int64_t kMaxPanelElements = 4096;

// Swaps each row i of `rows` with row `pivots[i]`, which counts from 1.
template <typename T>
void SwapRows(const Kernels<T>& kernels, Matrix<T> a, const int32_t* pivots, Range rows) {
  auto swap = [&](const Kernels<T>&, int64_t begin, int64_t end) {
    for (int64_t j = begin; j < end; ++j) {
      for (int64_t i = rows.begin; i < rows.end; ++i) std::swap(a(i, j), a(pivots[i] - 1, j));
    }
  };
  kernels.Share(a.columns, 1, 2 * a.columns * (rows.end - rows.begin), swap);
}

// Gives the pivot's row.
template <typename T>
int64_t FactorColumn(const Kernels<T>& kernels, T* column, int64_t rows) {
  int64_t row = 0;
  Real<T> largest = Magnitude(column[0]);
  for (int64_t i = 1; i < rows; ++i) {
    if (Magnitude(column[i]) > largest) largest = Magnitude(column[row = i]);
  }
  std::swap(column[0], column[row]);
  if (largest >= kSmallestNormal<Real<T>>) {
    kernels.scale(column + 1, T(1) / column[0], rows - 1);
  } else if (largest != 0) {
    for (int64_t i = 1; i < rows; ++i) column[i] = column[i] / column[0];
  }
  return row;
}

template <typename T>
void Factor(const Kernels<T>& kernels, const Matrix<T>& a, int32_t* pivots) {
  int64_t steps = std::min(a.rows, a.columns);
  if (a.rows <= kMaxSmall) {
    if (!kIsComplex<T> && a.columns <= kMaxSmall) return kernels.factor_small_lu(a, pivots);
    Real<T> rows[kMaxSmall];
    FactorSmallLu(a, rows);
    std::copy_n(rows, steps, pivots);
    return;
  }
  if (!kIsComplex<T> && a.columns <= kPanelColumns && a.rows * a.columns <= kMaxPanelElements)
    return kernels.factor_panel(a, pivots);
  if (steps == 1) {
    pivots[0] = static_cast<int32_t>(FactorColumn(kernels, a.data, a.rows) + 1);
    return;
  }
  int64_t half = Half(steps);
  Matrix<T> left = a.Block(0, 0, a.rows, half);
  Matrix<T> top_right = a.Block(0, half, half, a.columns - half);
  Factor(kernels, left, pivots);
  SwapRows(kernels, a.From(0, half), pivots, {0, half});
  SolveLeft(kernels, a.Block(0, 0, half, half), Triangle::kLower, Diagonal::kUnit, top_right);
  kernels.SubtractProduct(a.From(half, half), left.From(half, 0), top_right, Form::kPlain);
  Factor(kernels, a.From(half, half), pivots + half);
  for (int64_t i = half; i < steps; ++i) pivots[i] += static_cast<int32_t>(half);
  SwapRows(kernels, left, pivots, {half, steps});
}

// The position of the first zero on the diagonal, from 1; else 0.
template <typename T>
int32_t FirstZeroPivot(Matrix<T> lu) {
  for (int32_t i = 0; i < std::min(lu.rows, lu.columns); ++i) {
    if (lu(i, i) == T(0)) return i + 1;
  }
  return 0;
}

}  // namespace

extern "C" int xjitc_v2_linalg_getrf(const xjitc_call* call) {
  if (GetrfInLanes(*call)) return XJITC_OK;
  return SolveBatch(call, []<typename T>(Problem<T> problem) {
    Matrix<T> a = problem.CopyMatrix(0, 0);
    Factor(problem.kernels(), a, problem.template Output<int32_t>(1));
    *problem.template Output<int32_t>(2) = FirstZeroPivot(a);
  });
}

}  // namespace xjitc_v2::linalg
