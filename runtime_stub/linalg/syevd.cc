// Eigenvalues and eigenvectors of a Hermitian matrix: reflectors reduce it to a real tridiagonal
// one, which the implicit QR iteration then diagonalizes (Golub and Van Loan, section 8.3).
//
// The direction of each sweep and the signs of the rotations are those of LAPACK, so that the
// vectors of a small matrix usually have its signs too.

#include <utility>

#include "runtime_stub/linalg/householder.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/rotation.h"

namespace xjitc_v2::linalg {
namespace {

// a = H^H a H. That is a - v w^H - w v^H, where p = tau a v and w = p - (tau / 2) (p^H v) v. The
// scratch columns hold v, w and v again, so that this is one product.
template <typename T>
void ReflectBothSides(const Kernels<T>& kernels, Matrix<T> a, const T* v, T tau, T* scratch) {
  int64_t n = a.rows;
  Matrix<T> columns = {scratch, n, 3, n};
  T* w = columns.column(1);
  std::copy_n(v, n, columns.column(0));
  std::copy_n(v, n, columns.column(2));
  // a v = a^H v, which leaves each thread with the columns that it then updates.
  kernels.Share(n, 24, Kernels<T>::Cycles(4 * n * n),
                [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                  for (int64_t j = begin; j < end; ++j) w[j] = tau * own.dot(a.column(j), v, n);
                });
  kernels.add_scaled(w, T(-0.5) * tau * kernels.dot(w, v, n), v, n);
  kernels.SubtractProduct(a, columns.Columns(0, 2), columns.Columns(1, 3), Form::kAdjoint);
}

template <typename T>
void FillFromLower(Matrix<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) {
    a(j, j) = Re(a(j, j));
    for (int64_t i = 0; i < j; ++i) a(i, j) = Conj(a(j, i));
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
  void ReduceFrom(const Kernels<T>& kernels, Matrix<T> a, T* tau, T* scratch) {
    for (int64_t j = 0; j + 1 < size; ++j) {
      T* v = &a(j + 1, j);
      tau[j] = MakeReflector(kernels, v, size - j - 1);
      off_diagonal[j] = Re(v[0]);
      v[0] = 1;
      if (tau[j] != T(0)) ReflectBothSides(kernels, a.From(j + 1, j + 1), v, tau[j], scratch);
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

  void Sort(Matrix<T> vectors) {
    basis.CopyTo(vectors);
    for (int64_t i = 0; i < size; ++i) {
      int64_t least = std::min_element(diagonal + i, diagonal + size) - diagonal;
      std::swap(diagonal[i], diagonal[least]);
      SwapColumns(vectors, i, least);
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
  FillFromLower(a);
  Real<T> scale = Normalize(a);
  std::fill_n(values, a.rows, scale);
  if (std::isnan(scale)) return false;

  Tridiagonal<T> tridiagonal = {
      a.rows,
      values,
      problem.template Output<Real<T>>(6),
      {kernels, Side::kRight, problem.Output(7), wants_vectors ? a.rows : 0}};
  tridiagonal.ReduceFrom(kernels, a, tau, problem.Output(5));
  if (!tridiagonal.Diagonalize()) return false;
  tridiagonal.Sort(wants_vectors ? vectors : Matrix<T>());
  Scale(values, a.rows, scale);
  if (wants_vectors) MultiplyByShiftedQ(kernels, a, tau, vectors);
  return true;
}

}  // namespace

extern "C" int xjitc_v2_linalg_syevd(const xjitc_call* call) {
  return SolveBatch(call, [](auto problem) {
    *problem.template Output<int32_t>(2) = Decompose(problem) ? 0 : 1;
  });
}

}  // namespace xjitc_v2::linalg
