// The rarer factorizations, which the system's LAPACK does.
//
// LAPACK ends the process when it dislikes an argument, so such arguments are caught here, and
// reported as it would: by an `info` of minus their position.

#include "runtime_stub/lapack/fortran.h"
#include "runtime_stub/linalg/problem.h"

namespace xjitc_v2::linalg {
namespace {

template <typename T>
int Eigenvectors(const Problem<T>& problem) {
  Matrix<T> a = problem.CopyMatrix(0, 0);
  if (!std::isfinite(Peak(a))) return -4;
  const char* left = problem.Has("left") ? "V" : "N";
  const char* right = problem.Has("right") ? "V" : "N";
  int n = static_cast<int>(a.rows);
  int work_size = static_cast<int>(problem.OutputLength(6));
  int info = 0;
  auto* geev = Variant<T>(sgeev_, dgeev_, cgeev_, zgeev_);
  if constexpr (kIsComplex<T>) {
    geev(left, right, &n, a.data, &n, problem.Output(1), problem.Output(3), &n, problem.Output(4),
         &n, problem.Output(6), &work_size, problem.template Output<Real<T>>(7), &info, 1, 1);
  } else {
    geev(left, right, &n, a.data, &n, problem.Output(1), problem.Output(2), problem.Output(3), &n,
         problem.Output(4), &n, problem.Output(6), &work_size, &info, 1, 1);
  }
  return info;
}

template <typename T>
int Schur(const Problem<T>& problem) {
  Matrix<T> a = problem.CopyMatrix(0, 0);
  if (!std::isfinite(Peak(a))) return -5;
  const char* vectors = problem.Has("vectors") ? "V" : "N";
  int n = static_cast<int>(a.rows);
  int work_size = static_cast<int>(problem.OutputLength(5));
  int selected = 0;
  int info = 0;
  auto* gees = Variant<T>(sgees_, dgees_, cgees_, zgees_);
  if constexpr (kIsComplex<T>) {
    gees(vectors, "N", nullptr, &n, a.data, &n, &selected, problem.Output(1), problem.Output(3), &n,
         problem.Output(5), &work_size, problem.template Output<Real<T>>(6), nullptr, &info, 1, 1);
  } else {
    gees(vectors, "N", nullptr, &n, a.data, &n, &selected, problem.Output(1), problem.Output(2),
         problem.Output(3), &n, problem.Output(5), &work_size, nullptr, &info, 1, 1);
  }
  return info;
}

template <typename T>
int Hessenberg(const Problem<T>& problem) {
  Matrix<T> a = problem.CopyMatrix(0, 0);
  int n = static_cast<int>(a.rows);
  int low = *problem.template Input<int>(1);
  int high = *problem.template Input<int>(2);
  if (low < 1 || low > n) return -2;
  if (high < low || high > n) return -3;
  int work_size = static_cast<int>(problem.OutputLength(3));
  int info = 0;
  Variant<T>(sgehrd_, dgehrd_, cgehrd_, zgehrd_)(&n, &low, &high, a.data, &n, problem.Output(1),
                                                 problem.Output(3), &work_size, &info);
  return info;
}

template <typename T>
void PivotedQr(const Problem<T>& problem) {
  Matrix<T> a = problem.CopyMatrix(0, 0);
  int* pivots = problem.template Copy<int>(1, 1);
  int m = static_cast<int>(a.rows);
  int n = static_cast<int>(a.columns);
  int work_size = static_cast<int>(problem.OutputLength(3));
  int info = 0;
  auto* geqp3 = Variant<T>(sgeqp3_, dgeqp3_, cgeqp3_, zgeqp3_);
  if constexpr (kIsComplex<T>) {
    geqp3(&m, &n, a.data, &m, pivots, problem.Output(2), problem.Output(3), &work_size,
          problem.template Output<Real<T>>(4), &info);
  } else {
    geqp3(&m, &n, a.data, &m, pivots, problem.Output(2), problem.Output(3), &work_size, &info);
  }
}

template <typename T>
int Tridiagonalize(const Problem<T>& problem) {
  Matrix<T> a = problem.CopyMatrix(0, 0);
  int n = static_cast<int>(a.rows);
  int work_size = static_cast<int>(problem.OutputLength(5));
  int info = 0;
  Variant<T>(ssytrd_, dsytrd_, chetrd_, zhetrd_)(
      problem.Has("lower") ? "L" : "U", &n, a.data, &n, problem.template Output<Real<T>>(1),
      problem.template Output<Real<T>>(2), problem.Output(3), problem.Output(5), &work_size, &info,
      1);
  return info;
}

// LAPACK leaves alone the outputs that it was not asked for, and all of them when it fails.
int SolveCleared(const xjitc_call* call, auto solve) {
  for (size_t i = 0; i < call->output_count; ++i) {
    std::memset(call->outputs[i].data, 0, call->outputs[i].size_bytes);
  }
  return SolveBatch(call, solve);
}

}  // namespace

extern "C" int xjitc_v2_lapack_geev(const xjitc_call* call) {
  return SolveCleared(
      call, [](auto problem) { *problem.template Output<int>(5) = Eigenvectors(problem); });
}

extern "C" int xjitc_v2_lapack_gees(const xjitc_call* call) {
  return SolveCleared(call,
                      [](auto problem) { *problem.template Output<int>(4) = Schur(problem); });
}

extern "C" int xjitc_v2_lapack_gehrd(const xjitc_call* call) {
  return SolveCleared(call,
                      [](auto problem) { *problem.template Output<int>(2) = Hessenberg(problem); });
}

extern "C" int xjitc_v2_lapack_geqp3(const xjitc_call* call) {
  return SolveCleared(call, [](auto problem) { PivotedQr(problem); });
}

extern "C" int xjitc_v2_lapack_sytrd(const xjitc_call* call) {
  return SolveCleared(
      call, [](auto problem) { *problem.template Output<int>(4) = Tridiagonalize(problem); });
}

}  // namespace xjitc_v2::linalg
