// Cholesky factorization, left-looking: each block of columns first takes the updates of all the
// columns before it, in one product, and is then factored the same way in narrower blocks.

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v2::linalg {
namespace {

constexpr int64_t kBlockWidths[] = {96, kMaxSmall};

// Gives LAPACK's `info`.
template <typename T>
int64_t FactorColumns(const Kernels<T>& kernels, const Matrix<T>& a, const int64_t* block_width) {
  if (!kIsComplex<T> && a.columns <= 2 * kMaxSmall) return kernels.factor_small_cholesky(a);
  if (a.columns <= kMaxSmall) return static_cast<int64_t>(FactorSmallCholesky(a));
  for (int64_t j = 0; j < a.columns; j += *block_width) {
    int64_t width = std::min(*block_width, a.columns - j);
    Matrix<T> corner = a.Block(j, j, width, width);
    Matrix<T> beside = a.Block(j, 0, width, j);
    kernels.SubtractProduct(corner, beside, beside, Form::kAdjoint);
    if (int64_t info = FactorColumns(kernels, corner, block_width + 1)) return j + info;
    Matrix<T> below = a.From(j + width, 0);
    auto finish_rows = [&](const Kernels<T>& own, int64_t begin, int64_t end) {
      Matrix<T> rows = below.Rows(begin, end);
      own.SubtractProduct(rows.Columns(j, j + width), rows.Columns(0, j), beside, Form::kAdjoint);
      SolveRight(own, corner, Triangle::kLower, Diagonal::kStored, rows.Columns(j, j + width));
    };
    int64_t cycles = Kernels<T>::Cycles(below.rows * width * (j + width));
    kernels.Share(below.rows, Kernels<T>::kStripRows, cycles, finish_rows);
  }
  return 0;
}

}  // namespace

extern "C" int xjitc_v2_linalg_potrf(const xjitc_call* call) {
  if (SolveInLanes(LaneRoutine::kPotrf, *call)) return XJITC_OK;
  return SolveBatch(call, []<typename T>(Problem<T> problem) {
    Matrix<T> a = problem.CopyMatrix(0, 0);
    int64_t info = FactorColumns(problem.kernels(), a, kBlockWidths);
    *problem.template Output<int32_t>(1) = static_cast<int32_t>(info);
    ClearAboveDiagonal(a);
  });
}

}  // namespace xjitc_v2::linalg
