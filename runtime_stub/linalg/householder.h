// Householder reflectors, with LAPACK's signs and storage.
//
// A reflector is H = I - tau v v^H, where v[0] = 1 is not stored. A matrix holds one in each column,
// below the diagonal, and stands for their product Q = H0 H1 ...

#pragma once

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v1::linalg {

// So many reflectors are applied to a column at once, while it is in the nearest cache.
constexpr int64_t kReflectorBlock = 32;

template <typename T>
Real<T> Norm(const Kernels<T>& kernels, T* x, int64_t count) {
  Real<T> sum = Re(kernels.dot(x, x, count));
  if (IsSafeSquare(sum)) return std::sqrt(sum);
  Real<T> peak = Peak(Matrix<T>{x, count, 1});
  if (peak == 0 || !std::isfinite(peak)) return peak;
  sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += Re(Conj(x[i] / peak) * (x[i] / peak));
  return peak * std::sqrt(sum);
}

// Finds H such that H^H x = (beta, 0, ...) for a real beta. Leaves beta in x[0] and v after it, and
// gives tau.
template <typename T>
T MakeReflector(const Kernels<T>& kernels, T* x, int64_t count) {
  T alpha = x[0];
  Real<T> rest = Hypot(Im(alpha), Norm(kernels, x + 1, count - 1));
  T beta = -std::copysign(Hypot(Re(alpha), rest), Re(alpha));
  if (rest == 0 || Magnitude(beta) < kSmallestNormal<Real<T>>) return 0;
  Scale(x + 1, count - 1, T(1) / (alpha - beta));
  x[0] = beta;
  return (beta - alpha) / beta;
}

// c = (I - tau v v^H) c.
template <typename T>
void Reflect(const Kernels<T>& kernels, const T* v, T tau, T* c, int64_t count) {
  if (tau == T(0)) return;
  T weight = tau * (c[0] + kernels.dot(v + 1, c + 1, count - 1));
  c[0] -= weight;
  kernels.add_scaled(c + 1, -weight, v + 1, count - 1);
}

// c = Q c, or c = Q^H c. `reflectors` is no wider than tall.
template <typename T>
void MultiplyByQ(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Form form, Matrix<T> c) {
  int64_t count = reflectors.columns;
  bool adjoint = form == Form::kAdjoint;
  for (int64_t first = 0; first < count; first += kReflectorBlock) {
    for (int64_t j = 0; j < c.columns; ++j) {
      for (int64_t step = first; step < std::min(first + kReflectorBlock, count); ++step) {
        int64_t i = adjoint ? step : count - 1 - step;
        Reflect(kernels, &reflectors(i, i), adjoint ? Conj(tau[i]) : tau[i], &c(i, j), c.rows - i);
      }
    }
  }
}

// c = Q c, for reflectors that start one row lower, as a reduction from both sides leaves them.
template <typename T>
void MultiplyByShiftedQ(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Matrix<T> c) {
  int64_t count = reflectors.rows - 1;
  MultiplyByQ(kernels, reflectors.Block(1, 0, count, count), tau, Form::kPlain, c.From(1, 0));
}

}  // namespace xjitc_v1::linalg
