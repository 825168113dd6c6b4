// Triangular solves.

#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v1::linalg {
namespace {

Diagonal DiagonalOf(const xjitc_call* call) {
  return HasOption(*call, "unit") ? Diagonal::kUnit : Diagonal::kStored;
}

}  // namespace

extern "C" int xjitc_v1_linalg_trsm_left(const xjitc_call* call) {
  return SolveBatch(call, [&](auto problem) {
    SolveLeft(problem.kernels(), problem.InputMatrix(0), DiagonalOf(call),
              problem.CopyMatrix(1, 0));
  });
}

extern "C" int xjitc_v1_linalg_trsm_right(const xjitc_call* call) {
  return SolveBatch(call, [&]<typename T>(Problem<T> problem) {
    Matrix<T> l = problem.InputMatrix(0);
    Matrix<T> b = problem.CopyMatrix(1, 0);
    problem.kernels().Share(b.rows, Kernels<T>::kStripBytes / sizeof(T),
                            Kernels<T>::Cycles(b.rows * l.rows * l.rows),
                            [&](const Kernels<T>& kernels, int64_t begin, int64_t end) {
                              SolveRight(kernels, l, DiagonalOf(call), b.Rows(begin, end));
                            });
  });
}

}  // namespace xjitc_v1::linalg
