// Triangular solves.

#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/triangular.h"

namespace xjitc_v2::linalg {

extern "C" int xjitc_v2_linalg_trsm_left(const xjitc_call* call) {
  if (TrsmInLanes(*call)) return XJITC_OK;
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
  return SolveBatch(call, [&](auto problem) {
    SolveRight(problem.kernels(), problem.InputMatrix(0), triangle, diagonal,
               problem.CopyMatrix(1, 0));
  });
}

}  // namespace xjitc_v2::linalg
