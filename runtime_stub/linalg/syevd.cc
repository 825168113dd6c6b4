// Eigenvalues and eigenvectors of a Hermitian matrix. Reflectors reduce it to a real tridiagonal
// one. If that is small, or no vectors are wanted, the implicit QR iteration then diagonalizes it
// (Golub and Van Loan, section 8.3); otherwise `divide.h` does.
//
// The direction of each sweep and the signs of the rotations are those of LAPACK, so that the
// vectors of a small matrix usually have its signs too.

#include <utility>

#include "runtime_stub/linalg/divide.h"
#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/reduce.h"
#include "runtime_stub/linalg/rotation.h"

namespace xjitc_v2::linalg {
namespace {

template <typename T>
struct Tridiagonal {
  using R = Real<T>;

  int64_t size;
  R* diagonal;
  R* off_diagonal;  // Element i joins i and i + 1.
  Basis<T> basis;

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
};

template <typename T>
void Sort(Real<T>* values, int64_t count, Matrix<T> vectors) {
  for (int64_t i = 0; i < count; ++i) {
    int64_t least = std::min_element(values + i, values + count) - values;
    std::swap(values[i], values[least]);
    SwapColumns(vectors, i, least);
  }
}

template <typename T>
bool Decompose(const Problem<T>& problem) {
  const Kernels<T>& kernels = problem.kernels();
  Matrix<T> vectors = problem.OutputMatrix(0);
  Real<T>* values = problem.template Output<Real<T>>(1);
  Real<T>* links = problem.template Output<Real<T>>(6);
  Reflectors<T> q = {problem.CopyMatrix(0, 3), problem.Output(4)};
  int64_t n = vectors.rows;
  bool wants_vectors = problem.Has("vectors");
  SetIdentity(vectors);
  ClearAboveDiagonal(q.vectors);
  for (int64_t j = 0; j < n; ++j) q.vectors(j, j) = Re(q.vectors(j, j));
  Real<T> scale = Normalize(q.vectors);
  std::fill_n(values, n, scale);
  if (std::isnan(scale)) return false;

  Tridiagonalizer<T>(kernels, q, problem.Output(5)).Run(values, links);
  if (wants_vectors && n >= kMinSizeToDivide) {
    DivideAndConquer(
        kernels.real(),
        {values, links, {}, AsReal(vectors), AsReal(problem.OutputMatrix(7)), problem.Output(5)});
    WidenReal(vectors);
  } else {
    Tridiagonal<T> tridiagonal = {
        n, values, links, {kernels, Side::kRight, problem.Output(7), wants_vectors ? n : 0}};
    if (!tridiagonal.Diagonalize()) return false;
    tridiagonal.basis.CopyTo(vectors);
  }
  Sort(values, n, wants_vectors ? vectors : Matrix<T>());
  Scale(values, n, scale);
  if (wants_vectors) MultiplyByShiftedQ(kernels, q.vectors, q.tau, vectors);
  return true;
}

}  // namespace

extern "C" int xjitc_v2_linalg_syevd(const xjitc_call* call) {
  return SolveRest(call, /*info=*/2, SyevdInLanes(*call),
                   [](auto problem) { return Decompose(problem); });
}

}  // namespace xjitc_v2::linalg
