// The reflectors of `householder.h` and the rotations of `rotation.h`, with the same signs, for a
// matrix in each lane.

#pragma once

#include "runtime_stub/linalg/lane_groups.h"
#include "runtime_stub/linalg/small.h"

namespace xjitc_v2::linalg {

// Three matrices of vectors this large fit a thread's scratch.
inline constexpr int64_t kMaxReflectedElements = 384;
inline constexpr int64_t kMaxReflectors = 16;

// A group takes about as long as one member would by itself.
inline bool SuitsLaneReflectors(const xjitc_buffer& a) {
  int64_t count = std::min(a.dims[1], a.dims[2]);
  return a.dims[0] > 1 && count > 0 && count <= kMaxReflectors &&
         a.dims[1] * a.dims[2] <= kMaxReflectedElements;
}

template <typename T, typename Set>
struct LaneReflectors : LaneGroups<T, Set> {
  using Base = LaneGroups<T, Set>;
  using Base::kLanes;
  using typename Base::Group, typename Base::Vector;
  using Mask = decltype(Vector() < Vector());
  using View = Matrix<Vector>;
  using Room = Vector[kMaxReflectedElements];

  // ---- Lanes ----

  XJITC_INLINE Vector All(T x) { return x - Vector(); }
  XJITC_INLINE Mask SignBit(Vector x) { return Mask(x) & Mask(All(-0.0)); }
  XJITC_INLINE Vector Abs(Vector x) { return Vector(Mask(x) ^ SignBit(x)); }
  XJITC_INLINE Vector WithSign(Vector size, Vector x) { return Vector(Mask(size) | SignBit(x)); }
  XJITC_INLINE Vector Larger(Vector a, Vector b) { return a > b ? a : b; }
  XJITC_INLINE bool Any(Mask mask) { return Base::Least(mask ? All(-1) : All(0))[0] < 0; }
  XJITC_INLINE void SetWhere(Mask mask, Vector& place, Vector value) {
    StoreBlend(&place, mask ? value : place);
  }
  XJITC_INLINE void SwapWhere(Mask mask, Vector* x, Vector* y, int64_t count = 1) {
    for (int64_t i = 0; i < count; ++i) {
      Vector old = x[i];
      SetWhere(mask, x[i], y[i]);
      SetWhere(mask, y[i], old);
    }
  }

  // A power of two near `peak`, and its inverse, which brings squares into range.
  struct Unit {
    Vector size;
    Vector inverse;
  };
  XJITC_INLINE Unit UnitOf(Vector peak) {
    Vector most = All(1 / kSmallestNormal<T>);
    peak = Larger(peak < most ? peak : most, All(kSmallestNormal<T>));
    Mask exponent = Mask(peak) & Mask(All(std::numeric_limits<T>::infinity()));
    return {Vector(exponent), Vector(Mask(All(1)) + Mask(All(1)) - exponent)};
  }

  // ---- Matrices ----

  XJITC_INLINE View Read(Group group, const xjitc_buffer& array, Vector* room) {
    Base::Gather(group, array, 0, Base::MemberSize(array), room);
    return {room, array.dims[array.rank - 1], array.rank == 3 ? array.dims[1] : 1,
            array.dims[array.rank - 1]};
  }
  XJITC_INLINE void Write(Group group, const xjitc_buffer& array, const Vector* room) {
    Base::Scatter(group, array, 0, Base::MemberSize(array), room);
  }
  XJITC_INLINE void WriteInfo(Group group, const xjitc_buffer& array, Mask has_failed) {
    Vector info = has_failed ? All(1) : All(0);
    Base::ScatterIntegers(group, array, &info, 1);
  }

  XJITC_INLINE View Identity(Vector* room, int64_t rows, int64_t columns) {
    View a = {room, rows, columns, rows};
    std::fill_n(room, rows * columns, Vector());
    for (int64_t i = 0; i < std::min(rows, columns); ++i) a(i, i) = All(1);
    return a;
  }

  // Divides `a` by a power of two that brings its peak near 1, and gives that. A matrix that is not
  // finite fails, and becomes zero.
  XJITC_INLINE Vector Normalize(View a, Mask& has_failed) {
    Vector peak = {};
    int64_t count = a.rows * a.columns;
    for (int64_t i = 0; i < count; ++i) {
      peak = Larger(peak, Abs(a.data[i]));
      has_failed |= a.data[i] * 0 != 0;
    }
    Unit unit = UnitOf(peak);
    for (int64_t i = 0; i < count; ++i) a.data[i] = has_failed ? All(0) : a.data[i] * unit.inverse;
    return unit.size;
  }

  // Stable, and ascending or descending. Either matrix may have no rows.
  XJITC_INLINE void Sort(Vector* values, int64_t count, bool ascends, View u, View v) {
    for (int64_t end = 1; end < count; ++end) {
      for (int64_t i = end; i > 0; --i) {
        Mask swaps = ascends ? values[i] < values[i - 1] : values[i - 1] < values[i];
        if (!Any(swaps)) break;
        SwapWhere(swaps, values + i - 1, values + i);
        SwapWhere(swaps, u.column(i - 1), u.column(i), u.rows);
        SwapWhere(swaps, v.column(i - 1), v.column(i), v.rows);
      }
    }
  }

  // ---- Reflectors ----

  // Of all but the first elements. Blocks keep the error small, and need not wait for each other.
  XJITC_INLINE Vector DotOfRest(const Vector* v, const Vector* x, int64_t count, int64_t stride) {
    constexpr int64_t kBlock = 8;
    Vector total = {};
    for (int64_t first = 1; first < count; first += kBlock) {
      Vector sum = {};
      for (int64_t i = first; i < std::min(first + kBlock, count); ++i) sum += v[i] * x[i * stride];
      total += sum;
    }
    return total;
  }

  XJITC_INLINE Vector MakeReflector(Vector* x, int64_t count) {
    if (count == 1) return All(0);
    Vector peak = Abs(x[0]);
    Mask reflects = {};
    for (int64_t i = 1; i < count; ++i) {
      peak = Larger(peak, Abs(x[i]));
      reflects |= x[i] != 0;
    }
    Unit unit = UnitOf(peak);
    Vector alpha = x[0] * unit.inverse;
    for (int64_t i = 1; i < count; ++i) x[i] *= unit.inverse;
    Vector beta = -WithSign(SquareRoot(alpha * alpha + DotOfRest(x, x, count, 1)), alpha);
    Vector factor = reflects ? 1 / (alpha - beta) : All(0);
    for (int64_t i = 1; i < count; ++i) x[i] *= factor;
    SetWhere(reflects, x[0], beta * unit.size);
    return reflects ? (beta - alpha) / beta : All(0);
  }

  XJITC_INLINE void ReflectLine(const Vector* v, Vector tau, Vector* x, int64_t count,
                                int64_t stride) {
    Vector dot = x[0] + DotOfRest(v, x, count, stride);
    Vector weight = tau != 0 ? tau * dot : All(0);
    x[0] -= weight;
    for (int64_t i = 1; i < count; ++i) x[i * stride] -= weight * v[i];
  }
  // c = H c, and c = c H.
  XJITC_INLINE void ReflectColumns(const Vector* v, Vector tau, View c) {
    for (int64_t j = 0; j < c.columns; ++j) ReflectLine(v, tau, c.column(j), c.rows, 1);
  }
  XJITC_INLINE void ReflectRows(const Vector* v, Vector tau, View c) {
    for (int64_t i = 0; i < c.rows; ++i) ReflectLine(v, tau, c.data + i, c.columns, c.stride);
  }

  // c = Q c, or c = Q^T c.
  XJITC_INLINE void MultiplyByQ(View reflectors, const Vector* tau, Form form, View c) {
    for (int64_t step = 0; step < reflectors.columns; ++step) {
      int64_t i = form == Form::kAdjoint ? step : reflectors.columns - 1 - step;
      ReflectColumns(&reflectors(i, i), tau[i], c.From(i, 0));
    }
  }
  XJITC_INLINE void MultiplyByShiftedQ(View reflectors, const Vector* tau, View c) {
    int64_t count = reflectors.rows - 1;
    MultiplyByQ(reflectors.Block(1, 0, count, count), tau, Form::kPlain, c.From(1, 0));
  }

  // ---- Rotations ----

  struct Rotation {
    Vector c;
    Vector s;
    Vector length;
  };

  XJITC_INLINE Rotation Zeroing(Vector f, Vector g) {
    Unit unit = UnitOf(Larger(Abs(f), Abs(g)));
    Vector x = f * unit.inverse, y = g * unit.inverse;
    Vector length = WithSign(SquareRoot(x * x + y * y), f);
    Mask turns = g != 0;
    return {turns ? x / length : All(1), turns ? y / length : All(0),
            turns ? length * unit.size : f};
  }

  XJITC_INLINE void Rotate(const Rotation& rotation, Vector& x, Vector& y) {
    Vector old_x = x;
    x = rotation.c * old_x + rotation.s * y;
    y = rotation.c * y - rotation.s * old_x;
  }
  XJITC_INLINE void RotateColumns(const Rotation& rotation, View a, int64_t x, int64_t y) {
    for (int64_t i = 0; i < a.rows; ++i) Rotate(rotation, a(i, x), a(i, y));
  }

  // Where the square of the gap overflows, the result is `a`, as it should be.
  XJITC_INLINE Vector WilkinsonShift(Vector a, Vector b, Vector c) {
    Vector gap = (c - a) / (2 * b);
    return a - b / (gap + WithSign(SquareRoot(gap * gap + 1), gap));
  }
};

}  // namespace xjitc_v2::linalg
