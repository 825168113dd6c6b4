// Solves a tridiagonal system by Gaussian elimination with partial pivoting.

#include "runtime_stub/linalg/gtsv.h"

#include "runtime_stub/linalg/problem.h"

namespace xjitc_v2::linalg {
namespace {

constexpr int64_t kTogether = 4;
// Of the real columns that go along the lanes.
constexpr int64_t kLeastLanes = 3;
constexpr int64_t kMostLanes = 16;
constexpr int64_t kCyclesPerRow = 20;

template <typename T>
void Enlarge(T& pivot, Real<T> least) {
  if (Magnitude(pivot) < least) pivot = std::copysign(least, Re(pivot));
}

// Row i of the matrix is (below[i], diagonal[i], above[i]). A swap of rows fills in a second
// superdiagonal, which for row i takes the place of below[i + 1].
template <typename T>
struct System {
  System() = default;
  explicit System(const Problem<T>& problem)
      : b(problem.CopyMatrix(0, 0)),
        below(problem.Copy(1, 1)),
        diagonal(problem.Copy(2, 2)),
        above(problem.Copy(3, 3)),
        least_pivot(problem.Has("perturb") ? LeastPivot(below, diagonal, above, b.rows) : 0),
        info(problem.template Output<int32_t>(4)) {
    *info = 0;
  }

  void Eliminate(int32_t i) const {
    int64_t n = b.rows;
    if (*info != 0) return;
    if (i + 1 == n) {
      Enlarge(diagonal[i], least_pivot);
      if (diagonal[i] == T(0)) *info = i + 1;
      return;
    }
    T pivot_row[] = {diagonal[i], above[i], T(0)};
    T next_row[] = {below[i + 1], diagonal[i + 1], i + 2 < n ? above[i + 1] : T(0)};
    bool swapped = Magnitude(next_row[0]) > Magnitude(pivot_row[0]);
    if (swapped) std::swap(pivot_row, next_row);
    Enlarge(pivot_row[0], least_pivot);
    if (pivot_row[0] == T(0)) {
      *info = i + 1;
      return;
    }
    T factor = next_row[0] / pivot_row[0];
    diagonal[i] = pivot_row[0];
    above[i] = pivot_row[1];
    diagonal[i + 1] = next_row[1] - factor * pivot_row[1];
    if (i + 2 < n) {
      below[i + 1] = pivot_row[2];
      above[i + 1] = next_row[2] - factor * pivot_row[2];
    }
    for (int64_t j = 0; j < b.columns; ++j) {
      if (swapped) std::swap(b(i, j), b(i + 1, j));
      b(i + 1, j) -= factor * b(i, j);
    }
  }

  void SubstituteBack(int64_t i, int64_t column) const {
    T* x = b.column(column);
    T rest = x[i];
    if (i + 1 < b.rows) rest -= above[i] * x[i + 1];
    if (i + 2 < b.rows) rest -= below[i + 1] * x[i + 2];
    x[i] = rest / diagonal[i];
  }

  Matrix<T> b;
  T* below = nullptr;
  T* diagonal = nullptr;
  T* above = nullptr;
  Real<T> least_pivot = 0;
  int32_t* info = nullptr;  // LAPACK's.
};

// Each row waits for a division in the one before, so several systems and columns take turns.
template <typename T>
void SolveTogether(const xjitc_call& call, const Kernels<T>& kernels, int64_t first, int count) {
  System<T> systems[kTogether];
  for (int k = 0; k < count; ++k) systems[k] = System<T>(Problem<T>(call, kernels, first + k));
  const Matrix<T> b = systems[0].b;
  for (int32_t i = 0; i < b.rows; ++i) {
    for (int k = 0; k < count; ++k) systems[k].Eliminate(i);
  }
  for (int64_t first_column = 0; first_column < b.columns; first_column += kTogether) {
    int64_t end = std::min(first_column + kTogether, b.columns);
    for (int64_t i = b.rows - 1; i >= 0; --i) {
      for (int64_t j = first_column; j < end; ++j) {
        for (int k = 0; k < count; ++k) systems[k].SubstituteBack(i, j);
      }
    }
  }
}

}  // namespace

extern "C" int xjitc_v2_linalg_gtsv(const xjitc_call* call) {
  const int64_t* dims = call->inputs[0].dims;
  return WithTypeOf(call->inputs[0], [&]<typename T>(T) {
    int64_t cycles = kCyclesPerRow * dims[0] * dims[1] * dims[2];
    if constexpr (!kIsComplex<T>) {
      int64_t unit = std::max<int64_t>(kMostLanes / std::max<int64_t>(dims[1], 1), 1);
      if (dims[0] * dims[1] >= kLeastLanes && dims[2] > 0) {
        return KernelsOf<T>(*call).Share(dims[0], unit, cycles / 4,
                                         [&](const Kernels<T>&, int64_t begin, int64_t end) {
                                           GtsvInLanes<T>(*call, begin, end);
                                         });
      }
    }
    KernelsOf<T>(*call).Share(
        dims[0], kTogether, cycles, [&](const Kernels<T>& own, int64_t begin, int64_t end) {
          for (int64_t first = begin; first < end; first += kTogether)
            SolveTogether(*call, own, first, static_cast<int>(std::min(end - first, kTogether)));
        });
  });
}

}  // namespace xjitc_v2::linalg
