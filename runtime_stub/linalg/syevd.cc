// Eigenvalues and eigenvectors of a Hermitian matrix: reflectors reduce it to a real tridiagonal
// one, which the implicit QR iteration then diagonalizes (Golub and Van Loan, section 8.3).
//
// The direction of each sweep and the signs of the rotations are those of LAPACK, so that the
// vectors of a small matrix usually have its signs too.

#include <utility>

#include "runtime_stub/linalg/householder.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/rotation.h"

namespace xjitc_v1::linalg {
namespace {

// a = H^H a H, on the lower triangle. That is a - v w^H - w v^H, where p = tau a v and
// w = p - (tau / 2) (p^H v) v.
template <typename T>
void ReflectBothSides(const Kernels<T>& kernels, Matrix<T> a, const T* v, T tau, T* w) {
  int64_t n = a.rows;
  std::fill_n(w, n, T(0));
  for (int64_t j = 0; j < n; ++j) {
    const T* below = a.column(j) + j + 1;
    w[j] += T(Re(a(j, j))) * v[j] + kernels.dot(below, v + j + 1, n - j - 1);
    kernels.add_scaled(w + j + 1, v[j], below, n - j - 1);
  }
  Scale(w, n, tau);
  kernels.add_scaled(w, T(-0.5) * tau * kernels.dot(w, v, n), v, n);
  for (int64_t j = 0; j < n; ++j) {
    kernels.add_scaled(&a(j, j), -Conj(w[j]), v + j, n - j);
    kernels.add_scaled(&a(j, j), -Conj(v[j]), w + j, n - j);
  }
}

template <typename T>
struct Tridiagonal {
  using R = Real<T>;

  int64_t size;
  R* diagonal;
  R* off_diagonal;  // Element i joins i and i + 1.
  Basis<T> basis;

  // Leaves the reflectors in `a` and `tau`.
  void ReduceFrom(Matrix<T> a, T* tau, T* scratch) {
    for (int64_t j = 0; j + 1 < size; ++j) {
      T* v = &a(j + 1, j);
      tau[j] = MakeReflector(basis.kernels, v, size - j - 1);
      off_diagonal[j] = Re(v[0]);
      v[0] = 1;
      if (tau[j] != T(0)) ReflectBothSides(basis.kernels, a.From(j + 1, j + 1), v, tau[j], scratch);
    }
    for (int64_t j = 0; j < size; ++j) diagonal[j] = Re(a(j, j));
  }

  R& Between(int64_t i, int64_t j) { return off_diagonal[std::min(i, j)]; }

  // The end of the run from `first` towards `limit` that no negligible element splits.
  int64_t EndOfBlock(int64_t first, int64_t limit) {
    int64_t step = limit > first ? 1 : -1;
    for (int64_t i = first; i != limit; i += step) {
      R& link = Between(i, i + step);
      R tolerance = kRoundoff<R> * kRoundoff<R> * std::abs(diagonal[i] * diagonal[i + step]);
      if (link * link > tolerance + kSmallestNormal<R>) continue;
      link = 0;
      return i;
    }
    return limit;
  }

  // One rotation does it, with the eigenvalue of greater magnitude put first.
  void DiagonalizePair(int64_t i) {
    R a = diagonal[i];
    R b = std::exchange(off_diagonal[i], 0);
    R c = diagonal[i + 1];
    R tangent = -2 * b / (a - c + std::copysign(Hypot(a - c, 2 * b), a - c));
    R scale = (a == c ? tangent : 1) / Hypot(tangent, R(1));
    diagonal[i] = a - tangent * b;
    diagonal[i + 1] = c + tangent * b;
    if ((a + c < 0) == (a < c)) return basis.Rotate(i, i + 1, {-scale, tangent * scale});
    std::swap(diagonal[i], diagonal[i + 1]);
    basis.Rotate(i, i + 1, {tangent * scale, scale});
  }

  // Chases a bulge from `start` to `target`, whose link to its neighbour then shrinks.
  void Sweep(int64_t start, int64_t target) {
    int64_t step = target > start ? 1 : -1;
    R lead = diagonal[start] - WilkinsonShift(diagonal[target], Between(target, target - step),
                                              diagonal[target - step]);
    Rotation<R> rotation = {1, 1};
    R moved = 0;  // What the last rotation took from diagonal[i].
    for (int64_t i = start; i != target; i += step) {
      R link = rotation.c * Between(i, i + step);
      rotation = Rotation<R>::Zeroing(lead, rotation.s * Between(i, i + step));
      if (i != start) Between(i, i - step) = rotation.length;
      R here = diagonal[i] - moved;
      R mixed = (diagonal[i + step] - here) * rotation.s + 2 * rotation.c * link;
      moved = rotation.s * mixed;
      diagonal[i] = here + moved;
      lead = rotation.c * mixed - link;
      basis.Rotate(i, i + step, rotation);
    }
    diagonal[target] -= moved;
    Between(target, target - step) = lead;
  }

  // Each block converges from its smaller end, which keeps small eigenvalues accurate.
  bool Diagonalize() {
    int64_t sweeps_left = kMaxSweepsPerValue * size;
    for (int64_t next = 0; next < size;) {
      int64_t target = next;
      int64_t limit = EndOfBlock(target, size - 1);
      next = limit + 1;
      if (std::abs(diagonal[limit]) < std::abs(diagonal[target])) std::swap(target, limit);
      while (target != limit) {
        int64_t start = EndOfBlock(target, limit);
        if (start == target) {
          target += limit > target ? 1 : -1;
        } else if (std::abs(start - target) == 1) {
          DiagonalizePair(std::min(start, target));
        } else {
          if (sweeps_left-- == 0) return false;
          Sweep(start, target);
        }
      }
    }
    return true;
  }

  void Sort() {
    for (int64_t i = 0; i < size; ++i) {
      int64_t least = std::min_element(diagonal + i, diagonal + size) - diagonal;
      std::swap(diagonal[i], diagonal[least]);
      SwapColumns(basis.vectors, i, least);
    }
  }
};

template <typename T>
bool Decompose(const Problem<T>& problem) {
  const Kernels<T>& kernels = problem.kernels();
  Matrix<T> vectors = problem.OutputMatrix(0);
  Real<T>* values = problem.template Output<Real<T>>(1);
  Matrix<T> a = problem.CopyMatrix(0, 3);
  T* tau = problem.Output(4);
  bool wants_vectors = problem.Has("vectors");
  SetIdentity(vectors);
  ClearAboveDiagonal(a);
  Real<T> scale = Normalize(a);
  std::fill_n(values, a.rows, scale);
  if (std::isnan(scale)) return false;

  Tridiagonal<T> tridiagonal = {a.rows, values, problem.template Output<Real<T>>(6),
                                {kernels, wants_vectors ? vectors : Matrix<T>()}};
  tridiagonal.ReduceFrom(a, tau, problem.Output(5));
  if (!tridiagonal.Diagonalize()) return false;
  tridiagonal.Sort();
  Scale(values, a.rows, scale);
  if (wants_vectors) MultiplyByShiftedQ(kernels, a, tau, vectors);
  return true;
}

}  // namespace

extern "C" int xjitc_v1_linalg_syevd(const xjitc_call* call) {
  return SolveBatch(call, [](auto problem) {
    *problem.template Output<int32_t>(2) = Decompose(problem) ? 0 : 1;
  });
}

}  // namespace xjitc_v1::linalg
