// Householder reflectors, with LAPACK's signs and storage.
//
// A reflector is H = I - tau v v^H, where v[0] = 1 is not stored. A matrix holds one in each
// column, below the diagonal, and stands for their product Q = H0 H1 ...

#pragma once

#include <utility>

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v2::linalg {

// So many reflectors are applied at once.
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
  if (rest == 0) return 0;
  // Parts of the quotients below would be flushed to zero.
  if (constexpr Real<T> kTiny = kRoundoff<Real<T>> * kRoundoff<Real<T>>;
      Magnitude(beta) < kSmallestNormal<Real<T>> / kTiny) {
    if (beta == T(0)) return 0;
    kernels.scale(x, T(1 / kTiny), count);
    T tau = MakeReflector(kernels, x, count);
    x[0] *= T(kTiny);
    return tau;
  }
  kernels.scale(x + 1, T(1) / (alpha - beta), count - 1);
  x[0] = beta;
  return (beta - alpha) / beta;
}

// c = (I - tau v v^H) c. Several columns at once keep more sums going.
template <typename T>
void Reflect(const Kernels<T>& kernels, const T* v, T tau, Matrix<T> c) {
  constexpr int64_t kColumns = 8;
  for (int64_t first = 0; first < c.columns && tau != T(0); first += kColumns) {
    Matrix<T> below = c.Block(1, first, c.rows - 1, std::min(kColumns, c.columns - first));
    T dots[kColumns] = {};
    if (below.columns == 1) {
      dots[0] = kernels.dot(below.data, v + 1, below.rows);
    } else {
      kernels.add_column_dots(dots, below, v + 1, nullptr, nullptr);
    }
    for (int64_t j = 0; j < below.columns; ++j) {
      T weight = tau * (c(0, first + j) + Conj(dots[j]));
      c(0, first + j) -= weight;
      kernels.add_scaled(below.column(j), -weight, v + 1, below.rows);
    }
  }
}

// c = Q c, or c = Q^H c, one reflector after another.
template <typename T>
void ReflectInTurn(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Form form,
                   Matrix<T> c) {
  for (int64_t step = 0; step < reflectors.columns; ++step) {
    int64_t i = form == Form::kAdjoint ? step : reflectors.columns - 1 - step;
    Reflect(kernels, &reflectors(i, i), form == Form::kAdjoint ? Conj(tau[i]) : tau[i],
            c.From(i, 0));
  }
}

// -t, or its adjoint, where Q = I - V t V^H (Schreiber and Van Loan, 1989). `gram` is V^H V.
template <typename T>
void FindBlockFactor(const Kernels<T>& kernels, Matrix<T> gram, const T* tau, Form form,
                     Matrix<T> t) {
  std::fill_n(t.data, t.rows * t.columns, T(0));
  for (int64_t i = 0; i < t.columns; ++i) {
    kernels.subtract_product(t.Columns(i, i + 1), t.Columns(0, i), gram.Block(0, i, i, 1),
                             Form::kPlain, nullptr);
    kernels.scale(t.column(i), tau[i], t.rows);
    t(i, i) = -tau[i];
  }
  for (int64_t j = 0; form == Form::kAdjoint && j < t.columns; ++j) {
    for (int64_t i = 0; i <= j; ++i) t(j, i) = Conj(std::exchange(t(i, j), T(0)));
  }
}

// The same as `ReflectInTurn` for one block of reflectors V, in matrix products.
template <typename T>
void ReflectAtOnce(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Form form,
                   Matrix<T> c) {
  static constexpr int64_t kColumns = 48;
  int64_t count = reflectors.columns;
  struct Blocks {
    T top[kReflectorBlock * kReflectorBlock];  // All threads read this thread's, as with the next.
    T factor[kReflectorBlock * kReflectorBlock];
    T weights[kReflectorBlock * kColumns];
    T solved[kReflectorBlock * kColumns];
  };
  auto& shared = kernels.template Scratch<Blocks>();
  Matrix<T> top = {shared.top, count, count, count};
  Matrix<T> below = reflectors.From(count, 0);
  SetIdentity(top);
  for (int64_t j = 0; j < count; ++j)
    std::copy_n(&reflectors(j + 1, j), count - j - 1, &top(j + 1, j));
  auto find_overlaps = [&](T* data, Matrix<T> upper, Matrix<T> lower) {
    Matrix<T> overlaps = {data, count, upper.columns, count};
    std::fill_n(data, count * upper.columns, T(0));
    kernels.add_dots(overlaps, top, upper);
    kernels.add_dots(overlaps, below, lower);
    return overlaps;
  };
  Matrix<T> factor = {shared.factor, count, count, count};
  FindBlockFactor(kernels, find_overlaps(shared.weights, top, below), tau, form, factor);

  auto reflect = [&](const Kernels<T>& own, Matrix<T> part) {
    auto& blocks = own.template Scratch<Blocks>();
    Matrix<T> w = find_overlaps(blocks.weights, part.Rows(0, count), part.From(count, 0));
    Matrix<T> x = {blocks.solved, count, part.columns, count};
    std::fill_n(x.data, count * x.columns, T(0));
    own.subtract_product(x, factor, w, Form::kPlain, own.scratch);
    own.subtract_product(part.Rows(0, count), top, x, Form::kPlain, own.scratch);
    own.subtract_product(part.From(count, 0), below, x, Form::kPlain, own.scratch);
  };
  kernels.Share(c.columns, kColumns / 2, Kernels<T>::Cycles(3 * count * c.rows * c.columns),
                [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                  for (int64_t j = begin; j < end; j += kColumns)
                    reflect(own, c.Columns(j, std::min(j + kColumns, end)));
                });
}

// c = Q c, or c = Q^H c. `reflectors` is no wider than tall.
template <typename T>
void MultiplyByQ(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau, Form form,
                 Matrix<T> c) {
  int64_t count = reflectors.columns;
  if (count < 8 || c.columns < 8) {
    return kernels.Share(c.columns, 4, Kernels<T>::Cycles(6 * count * c.rows * c.columns),
                         [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                           ReflectInTurn(own, reflectors, tau, form, c.Columns(begin, end));
                         });
  }
  int64_t last = (count - 1) / kReflectorBlock * kReflectorBlock;
  for (int64_t step = 0; step <= last; step += kReflectorBlock) {
    int64_t i = form == Form::kAdjoint ? step : last - step;
    Matrix<T> block =
        reflectors.Block(i, i, reflectors.rows - i, std::min(kReflectorBlock, count - i));
    ReflectAtOnce(kernels, block, tau + i, form, c.From(i, 0));
  }
}

// c = Q c, for reflectors that start one row lower, as a reduction from both sides leaves them.
template <typename T>
void MultiplyByShiftedQ(const Kernels<T>& kernels, Matrix<T> reflectors, const T* tau,
                        Matrix<T> c) {
  int64_t count = reflectors.rows - 1;
  MultiplyByQ(kernels, reflectors.Block(1, 0, count, count), tau, Form::kPlain, c.From(1, 0));
}

}  // namespace xjitc_v2::linalg
