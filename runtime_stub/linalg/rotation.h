// Plane rotations, from which the eigenvalue and singular value iterations are made.

#pragma once

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v2::linalg {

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

enum class Side : uint8_t { kLeft, kRight };

// The product of a series of rotations of `size` columns, or nothing if that is zero.
//
// It is kept in strips of a few rows, each of which is contiguous. Rotations wait in a queue, so
// that many are applied to a strip while it is in the cache. Each side has its queue in the
// thread's scratch, which is therefore taken from the first `Rotate` until `CopyTo`.
template <typename T>
class Basis {
 public:
  Basis(const Kernels<T>& kernels, Side side, T* storage, int64_t size)
      : kernels_(kernels),
        storage_(storage),
        size_(size),
        queue_(kernels.template Scratch<Queues>()[static_cast<int>(side)]) {
    std::fill_n(storage, size * size, T(0));
    for (int64_t i = 0; i < size; ++i) StripAt(i / kRows * kRows)(i % kRows, i) = 1;
  }

  void Rotate(int64_t x, int64_t y, Rotation<Real<T>> rotation) {
    if (size_ == 0) return;
    queue_[waiting_++] = {static_cast<int32_t>(x), static_cast<int32_t>(y), rotation.c, rotation.s};
    if (waiting_ == kCapacity) ApplyQueue();
  }

  // Writes it to the top left corner of `vectors`.
  void CopyTo(Matrix<T> vectors) {
    ApplyQueue();
    for (int64_t row = 0; row < size_; row += kRows) {
      Matrix<T> strip = StripAt(row);
      for (int64_t j = 0; j < size_; ++j)
        std::copy_n(strip.column(j), strip.rows, &vectors(row, j));
    }
  }

 private:
  static constexpr int64_t kCapacity = 1024;
  static constexpr int64_t kRows = Kernels<T>::kStripRows;
  using Queues = ColumnRotation<Real<T>>[2][kCapacity];

  Matrix<T> StripAt(int64_t row) const {
    int64_t rows = std::min(kRows, size_ - row);
    return {storage_ + row * size_, rows, size_, rows};
  }

  void ApplyQueue() {
    auto rotate_rows = [&](const Kernels<T>& own, int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += kRows) own.rotate(StripAt(row), queue_, waiting_);
    };
    kernels_.Share(size_, kRows, Kernels<T>::Cycles(3 * waiting_ * size_), rotate_rows);
    waiting_ = 0;
  }

  const Kernels<T>& kernels_;
  T* storage_;
  int64_t size_;
  ColumnRotation<Real<T>>* queue_;
  int64_t waiting_ = 0;
};

// The eigenvalue of [[a, b], [b, c]] that is nearer to `a`. `b` must not be zero.
template <typename R>
R WilkinsonShift(R a, R b, R c) {
  R gap = (c - a) / (2 * b);
  return a - b / (gap + std::copysign(Hypot(gap, R(1)), gap));
}

}  // namespace xjitc_v2::linalg
