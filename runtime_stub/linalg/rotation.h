// Plane rotations, from which the eigenvalue and singular value iterations are made.

#pragma once

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v1::linalg {

// LAPACK's bound on the sweeps for each value. Two or three are usual.
constexpr int64_t kMaxSweepsPerValue = 30;

template <typename R>
struct Rotation {
  R c = 1;
  R s = 0;
  R length = 0;

  // The rotation that takes (f, g) to (length, 0), with c >= 0.
  static Rotation Zeroing(R f, R g) {
    if (g == 0) return {1, 0, f};
    R length = std::copysign(Hypot(f, g), f);
    return {f / length, g / length, length};
  }

  void Apply(R& x, R& y) const {
    R old_x = x;
    x = c * old_x + s * y;
    y = c * y - s * old_x;
  }
};

// Vectors that follow the rotations. They have no rows if they are not wanted.
template <typename T>
struct Basis {
  const Kernels<T>& kernels;
  Matrix<T> vectors;

  void Rotate(int64_t x, int64_t y, Rotation<Real<T>> rotation) const {
    if (vectors.rows == 0) return;
    auto parts = [&](int64_t j) { return reinterpret_cast<Real<T>*>(vectors.column(j)); };
    kernels.rotate(parts(x), parts(y), rotation.c, rotation.s, vectors.rows * (kIsComplex<T> ? 2 : 1));
  }
};

// The eigenvalue of [[a, b], [b, c]] that is nearer to `a`. `b` must not be zero.
template <typename R>
R WilkinsonShift(R a, R b, R c) {
  R gap = (c - a) / (2 * b);
  return a - b / (gap + std::copysign(Hypot(gap, R(1)), gap));
}

}  // namespace xjitc_v1::linalg
