// QR factorization by Householder reflectors, and products with its Q.

#include "runtime_stub/linalg/householder.h"
#include "runtime_stub/linalg/problem.h"

namespace xjitc_v1::linalg {
namespace {

template <typename T>
void Factor(const Kernels<T>& kernels, Matrix<T> a, T* tau) {
  int64_t steps = std::min(a.rows, a.columns);
  for (int64_t first = 0; first < steps; first += kReflectorBlock) {
    Matrix<T> rest = a.From(first, first);
    int64_t width = std::min(kReflectorBlock, steps - first);
    for (int64_t j = 0; j < rest.columns; ++j) {
      MultiplyByQ(kernels, rest.Block(0, 0, rest.rows, std::min(j, width)), tau + first,
                  Form::kAdjoint, rest.Block(0, j, rest.rows, 1));
      if (j < width) tau[first + j] = MakeReflector(kernels, &rest(j, j), rest.rows - j);
    }
  }
}

// The reflectors of the first input for which the second has a tau.
template <typename T>
Matrix<T> Reflectors(const Problem<T>& problem) {
  Matrix<T> a = problem.InputMatrix(0);
  return a.Block(0, 0, a.rows, std::min({a.rows, a.columns, problem.InputLength(1)}));
}

// Column j of Q is Q e_j, and reflectors after the j-th leave e_j alone.
template <typename T>
void FormQ(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Matrix<T> q) {
  SetIdentity(q);
  for (int64_t j = 0; j < q.columns; j += kReflectorBlock) {
    int64_t end = std::min(j + kReflectorBlock, q.columns);
    MultiplyByQ(kernels, reflectors.Block(0, 0, q.rows, std::min(end, reflectors.columns)), tau,
                Form::kPlain, q.Block(0, j, q.rows, end - j));
  }
}

}  // namespace

extern "C" int xjitc_v1_linalg_geqrf(const xjitc_call* call) {
  return SolveBatch(call, [](auto problem) {
    Factor(problem.kernels(), problem.CopyMatrix(0, 0), problem.Output(1));
  });
}

extern "C" int xjitc_v1_linalg_orgqr(const xjitc_call* call) {
  return SolveBatch(call, [](auto problem) {
    FormQ(problem.kernels(), Reflectors(problem), problem.Input(1), problem.OutputMatrix(0));
  });
}

extern "C" int xjitc_v1_linalg_ormqr(const xjitc_call* call) {
  return SolveBatch(call, [](auto problem) {
    Form form = problem.Has("adjoint") ? Form::kAdjoint : Form::kPlain;
    MultiplyByQ(problem.kernels(), Reflectors(problem), problem.Input(1), form, problem.CopyMatrix(2, 0));
  });
}

}  // namespace xjitc_v1::linalg
