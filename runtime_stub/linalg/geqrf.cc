// QR factorization by Householder reflectors, and products with its Q.

#include "runtime_stub/linalg/householder.h"
#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"

namespace xjitc_v2::linalg {
namespace {

// Factors each panel of `width` columns, itself in narrower panels, and applies it to the rest.
template <typename T>
void Factor(const Kernels<T>& kernels, Matrix<T> a, T* tau, int64_t width = kReflectorBlock) {
  int64_t steps = std::min(a.rows, a.columns);
  for (int64_t j = 0; j < steps; j += width) {
    Matrix<T> panel = a.Block(j, j, a.rows - j, std::min(width, steps - j));
    if (width == 1) {
      tau[j] = MakeReflector(kernels, panel.data, panel.rows);
    } else {
      Factor(kernels, panel, tau + j, width > 8 ? 8 : 1);
    }
    MultiplyByQ(kernels, panel, tau + j, Form::kAdjoint, a.From(j, j + panel.columns));
  }
}

// The reflectors of the first input for which the second has a tau.
template <typename T>
Matrix<T> Reflectors(const Problem<T>& problem) {
  Matrix<T> a = problem.InputMatrix(0);
  return a.Block(0, 0, a.rows, std::min({a.rows, a.columns, problem.InputLength(1)}));
}

// Q is built from its last reflectors on, each of which leaves the columns before its own alone.
template <typename T>
void FormQ(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Matrix<T> q) {
  SetIdentity(q);
  for (int64_t end = reflectors.columns, j = 0; end > 0; end = j) {
    j = (end - 1) / kReflectorBlock * kReflectorBlock;
    MultiplyByQ(kernels, reflectors.Block(j, j, q.rows - j, end - j), tau + j, Form::kPlain,
                q.From(j, j));
  }
}

}  // namespace

extern "C" int xjitc_v2_linalg_geqrf(const xjitc_call* call) {
  if (GeqrfInLanes(*call)) return XJITC_OK;
  return SolveBatch(call, [](auto problem) {
    Factor(problem.kernels(), problem.CopyMatrix(0, 0), problem.Output(1));
  });
}

extern "C" int xjitc_v2_linalg_orgqr(const xjitc_call* call) {
  if (MultiplyByQInLanes(*call)) return XJITC_OK;
  return SolveBatch(call, [](auto problem) {
    FormQ(problem.kernels(), Reflectors(problem), problem.Input(1), problem.OutputMatrix(0));
  });
}

extern "C" int xjitc_v2_linalg_ormqr(const xjitc_call* call) {
  if (MultiplyByQInLanes(*call)) return XJITC_OK;
  return SolveBatch(call, [](auto problem) {
    Form form = problem.Has("adjoint") ? Form::kAdjoint : Form::kPlain;
    MultiplyByQ(problem.kernels(), Reflectors(problem), problem.Input(1), form,
                problem.CopyMatrix(2, 0));
  });
}

}  // namespace xjitc_v2::linalg
