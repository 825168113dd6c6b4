// Cholesky factorization, left-looking: each block of columns first takes the updates of all the
// columns before it, in one product, and is then factored the same way in narrower blocks.

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v2::linalg {
namespace {

constexpr int64_t kBlockWidths[] = {96, kMaxSmall};
constexpr int64_t kMinStrideToTurn = 512;

template <typename T>
void CopyAdjoint(const Kernels<T>& kernels, const Matrix<T>& from, const Matrix<T>& to) {
  constexpr int64_t kRun = 8;
  auto copy = [&](const Kernels<T>&, int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += kRun) {
      for (int64_t j = 0; j < to.columns; ++j) {
        for (int64_t i = first; i < std::min(first + kRun, end); ++i) to(i, j) = Conj(from(j, i));
      }
    }
  };
  kernels.Share(to.rows, 2 * kRun, 2 * to.rows * to.columns, copy);
}

// Gives LAPACK's `info`.
template <typename T>
int64_t FactorColumns(const Kernels<T>& kernels, const Matrix<T>& a, const int64_t* block_width) {
  if (!kIsComplex<T> && a.columns <= 2 * kMaxSmall) return kernels.factor_small_cholesky(a);
  if (a.columns <= kMaxSmall) return static_cast<int64_t>(FactorSmallCholesky(a));
  for (int64_t j = 0; j < a.columns; j += *block_width) {
    int64_t width = std::min(*block_width, a.columns - j);
    Matrix<T> corner = a.Block(j, j, width, width);
    Matrix<T> beside = a.Block(j, 0, width, j);
    // The rows of a large matrix lie in few sets of the cache. Its upper half has room for them.
    bool is_large = a.stride >= kMinStrideToTurn && j >= kBlockWidths[0];
    Matrix<T> right = is_large ? a.Block(0, j, j, width) : beside;
    Form form = is_large ? Form::kPlain : Form::kAdjoint;
    if (is_large) CopyAdjoint(kernels, beside, right);
    kernels.SubtractProduct(corner, beside, right, form);
    if (int64_t info = FactorColumns(kernels, corner, block_width + 1)) return j + info;
    Matrix<T> below = a.From(j + width, 0);
    auto finish_rows = [&](const Kernels<T>& own, int64_t begin, int64_t end) {
      Matrix<T> rows = below.Rows(begin, end);
      own.SubtractProduct(rows.Columns(j, j + width), rows.Columns(0, j), right, form);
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
