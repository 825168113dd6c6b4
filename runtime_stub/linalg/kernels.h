// The four inner loops in which the routines spend their time.
//
// The runtime is built once for each architecture, so these come in several vector widths. The
// compiler names the one that suits its target, and the CPU that runs it has no say in the result.

#pragma once

#include "runtime_stub/linalg/matrix.h"

namespace xjitc_v1::linalg {

enum class Form : uint8_t { kPlain, kAdjoint };
enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

template <typename T>
struct Kernels {
  static Kernels For(InstructionSet set);

  // y += factor * x.
  void (*add_scaled)(T* y, T factor, const T* x, int64_t count);
  // The sum of conj(x[i]) * y[i].
  T (*dot)(const T* x, const T* y, int64_t count);
  // (x, y) = (c x + s y, c y - s x).
  void (*rotate)(Real<T>* x, Real<T>* y, Real<T> c, Real<T> s, int64_t count);
  // c -= a b, or c -= a b^H.
  void (*subtract_product)(Matrix<T> c, Matrix<T> a, Matrix<T> b, Form b_form);
};

}  // namespace xjitc_v1::linalg
