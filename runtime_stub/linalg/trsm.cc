// Triangular solves.

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v2::linalg {

extern "C" int xjitc_v2_linalg_trsm_left(const xjitc_call* call) {
  if (SolveInLanes(LaneRoutine::kTrsmLeft, *call)) return XJITC_OK;
  Triangle triangle = TriangleOf(*call);
  Diagonal diagonal = DiagonalOf(*call);
  return SolveBatch(call, [&](auto problem) {
    SolveLeft(problem.kernels(), problem.InputMatrix(0), triangle, diagonal,
              problem.CopyMatrix(1, 0));
  });
}

extern "C" int xjitc_v2_linalg_trsm_right(const xjitc_call* call) {
  Triangle triangle = TriangleOf(*call);
  Diagonal diagonal = DiagonalOf(*call);
  return SolveBatch(call, [&]<typename T>(Problem<T> problem) {
    Matrix<T> a = problem.InputMatrix(0);
    Matrix<T> b = problem.CopyMatrix(1, 0);
    auto solve_rows = [&](const Kernels<T>& kernels, int64_t begin, int64_t end) {
      SolveRight(kernels, a, triangle, diagonal, b.Rows(begin, end));
    };
    int64_t cycles = Kernels<T>::Cycles(b.rows * a.rows * a.rows);
    problem.kernels().Share(b.rows, Kernels<T>::kStripRows, cycles, solve_rows);
  });
}

}  // namespace xjitc_v2::linalg
