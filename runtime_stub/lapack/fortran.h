// The routines of the system's LAPACK that the runtime calls, with 32-bit integers. Fortran passes
// everything by address, and the length of each string after all other arguments.

#pragma once

#include <cstddef>
#include <tuple>

#include "runtime_stub/linalg/scalar.h"

namespace xjitc_v2::linalg {

using C64 = Complex<float>;
using C128 = Complex<double>;

template <typename T>
using RealGeev = void(const char* left, const char* right, const int* n, T* a, const int* lda,
                      T* wr, T* wi, T* vl, const int* ldvl, T* vr, const int* ldvr, T* work,
                      const int* lwork, int* info, size_t, size_t);
template <typename T>
using ComplexGeev = void(const char* left, const char* right, const int* n, T* a, const int* lda,
                         T* w, T* vl, const int* ldvl, T* vr, const int* ldvr, T* work,
                         const int* lwork, Real<T>* rwork, int* info, size_t, size_t);
template <typename T>
using RealGees = void(const char* vectors, const char* sort, void* select, const int* n, T* a,
                      const int* lda, int* count, T* wr, T* wi, T* z, const int* ldz, T* work,
                      const int* lwork, int* bwork, int* info, size_t, size_t);
template <typename T>
using ComplexGees = void(const char* vectors, const char* sort, void* select, const int* n, T* a,
                         const int* lda, int* count, T* w, T* z, const int* ldz, T* work,
                         const int* lwork, Real<T>* rwork, int* bwork, int* info, size_t, size_t);
template <typename T>
using RealGeqp3 = void(const int* m, const int* n, T* a, const int* lda, int* jpvt, T* tau, T* work,
                       const int* lwork, int* info);
template <typename T>
using ComplexGeqp3 = void(const int* m, const int* n, T* a, const int* lda, int* jpvt, T* tau,
                          T* work, const int* lwork, Real<T>* rwork, int* info);
template <typename T>
using Gehrd = void(const int* n, const int* low, const int* high, T* a, const int* lda, T* tau,
                   T* work, const int* lwork, int* info);
template <typename T>
using Sytrd = void(const char* uplo, const int* n, T* a, const int* lda, Real<T>* d, Real<T>* e,
                   T* tau, T* work, const int* lwork, int* info, size_t);

// The one of four variants that serves T.
template <typename T>
auto Variant(auto* f32, auto* f64, auto* c64, auto* c128) {
  return std::get<(kIsComplex<T> ? 2 : 0) + (std::is_same_v<Real<T>, double> ? 1 : 0)>(
      std::tuple(f32, f64, c64, c128));
}

extern "C" {
RealGeev<float> sgeev_;
RealGeev<double> dgeev_;
ComplexGeev<C64> cgeev_;
ComplexGeev<C128> zgeev_;
RealGees<float> sgees_;
RealGees<double> dgees_;
ComplexGees<C64> cgees_;
ComplexGees<C128> zgees_;
RealGeqp3<float> sgeqp3_;
RealGeqp3<double> dgeqp3_;
ComplexGeqp3<C64> cgeqp3_;
ComplexGeqp3<C128> zgeqp3_;
Gehrd<float> sgehrd_;
Gehrd<double> dgehrd_;
Gehrd<C64> cgehrd_;
Gehrd<C128> zgehrd_;
Sytrd<float> ssytrd_;
Sytrd<double> dsytrd_;
Sytrd<C64> chetrd_;
Sytrd<C128> zhetrd_;
}

}  // namespace xjitc_v2::linalg
