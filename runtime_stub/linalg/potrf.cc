// Cholesky factorization. It factors the left half of the columns, updates the right half, and
// factors that, so that most of the work is in matrix products.

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v2::linalg {
namespace {

// c -= a a^H, but for most of what is above the diagonal.
template <typename T>
void SubtractSquare(const Kernels<T>& kernels, const Matrix<T>& c, const Matrix<T>& a) {
  kernels.ShareBlocks(c, a.columns, [&](const Kernels<T>& own, Range rows, Range columns) {
    auto subtract = [&](Range down, Range across, Form form) {
      if (down.begin >= down.end || across.begin >= across.end) return;
      own.subtract_product(c.Rows(down).Columns(across), a.Rows(down), a.Rows(across), form,
                           own.scratch);
    };
    int64_t corner = std::max(rows.begin, columns.begin);
    subtract(rows, {columns.begin, std::min(corner, columns.end)}, Form::kAdjoint);
    subtract({corner, rows.end}, {corner, columns.end}, Form::kLowerTriangle);
  });
}

// Gives LAPACK's `info`.
template <typename T>
int64_t Factor(const Kernels<T>& kernels, const Matrix<T>& a) {
  if (!kIsComplex<T> && a.columns <= 2 * kMaxSmall) return kernels.factor_small_cholesky(a);
  if (a.columns <= kMaxSmall) return static_cast<int64_t>(FactorSmallCholesky(a));
  auto [early, late] = Halves(a.columns, Triangle::kLower);
  Matrix<T> corner = a.Rows(early).Columns(early);
  Matrix<T> below = a.Rows(late).Columns(early);
  Matrix<T> rest = a.Rows(late).Columns(late);
  if (int64_t info = Factor(kernels, corner)) return info;
  SolveRight(kernels, corner, Triangle::kLower, Diagonal::kStored, below);
  SubtractSquare(kernels, rest, below);
  int64_t info = Factor(kernels, rest);
  return info == 0 ? 0 : late.begin + info;
}

}  // namespace

extern "C" int xjitc_v2_linalg_potrf(const xjitc_call* call) {
  if (PotrfInLanes(*call)) return XJITC_OK;
  return SolveBatch(call, []<typename T>(Problem<T> problem) {
    Matrix<T> a = problem.CopyMatrix(0, 0);
    int64_t info = Factor(problem.kernels(), a);
    *problem.template Output<int32_t>(1) = static_cast<int32_t>(info);
    auto clear = [&](const Kernels<T>&, int64_t begin, int64_t end) {
      for (int64_t j = begin; j < end; ++j) std::fill_n(a.column(j), j, T());
    };
    problem.kernels().Share(a.columns, 1, Kernels<T>::Cycles(a.rows * a.columns), clear);
  });
}

}  // namespace xjitc_v2::linalg
