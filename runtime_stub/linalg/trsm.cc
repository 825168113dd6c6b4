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
    SolveLeft(problem.kernels(), problem.InputMatrix(0), DiagonalOf(call), problem.CopyMatrix(1, 0));
  });
}

extern "C" int xjitc_v1_linalg_trsm_right(const xjitc_call* call) {
  return SolveBatch(call, [&](auto problem) {
    SolveRight(problem.kernels(), problem.InputMatrix(0), DiagonalOf(call), problem.CopyMatrix(1, 0));
  });
}

}  // namespace xjitc_v1::linalg
