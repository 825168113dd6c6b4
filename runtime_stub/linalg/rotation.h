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

// Vectors that follow the rotations. They have no rows if they are not wanted. Rotations wait in a
// queue, so that many are applied to a few rows while those are in the cache.
template <typename T>
class Basis {
 public:
  Basis(const Kernels<T>& kernels, Matrix<T> vectors) : kernels_(kernels), vectors_(vectors) {}

  void Rotate(int64_t x, int64_t y, Rotation<Real<T>> rotation) {
    if (vectors_.rows == 0) return;
    queue_[waiting_++] = {static_cast<int32_t>(x), static_cast<int32_t>(y), rotation.c, rotation.s};
    if (waiting_ == kCapacity) Vectors();
  }

  // With all rotations so far applied.
  Matrix<T> Vectors() {
    if (waiting_ == 0) return vectors_;
    kernels_.Share(vectors_.rows, Kernels<T>::kStripRows,
                   Kernels<T>::Cycles(3 * waiting_ * vectors_.rows),
                   [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                     own.rotate(vectors_.Rows(begin, end), queue_, waiting_);
                   });
    waiting_ = 0;
    return vectors_;
  }

 private:
  static constexpr int64_t kCapacity = 1024;

  const Kernels<T>& kernels_;
  Matrix<T> vectors_;
  ColumnRotation<Real<T>> queue_[kCapacity];
  int64_t waiting_ = 0;
};

// The eigenvalue of [[a, b], [b, c]] that is nearer to `a`. `b` must not be zero.
template <typename R>
R WilkinsonShift(R a, R b, R c) {
  R gap = (c - a) / (2 * b);
  return a - b / (gap + std::copysign(Hypot(gap, R(1)), gap));
}

}  // namespace xjitc_v1::linalg
