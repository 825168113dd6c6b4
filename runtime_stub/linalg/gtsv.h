// What the two forms of the tridiagonal solve share.

#pragma once

#include <algorithm>

#include "runtime_stub/linalg/scalar.h"
#include "runtime_stub/xjitc.h"

namespace xjitc_v2::linalg {

// The smallest pivot that the option `perturb` allows: one roundoff of the largest element.
template <typename T>
Real<T> LeastPivot(const T* below, const T* diagonal, const T* above, int64_t n) {
  Real<T> peak = Magnitude(diagonal[0]);
  for (int64_t i = 1; i < n; ++i) {
    peak = std::max({peak, Magnitude(below[i]), Magnitude(diagonal[i]), Magnitude(above[i - 1])});
  }
  return std::max(2 * kRoundoff<Real<T>> * peak, kSmallestNormal<Real<T>>);
}

// For members `begin` to `end` of a real batch.
template <typename T>
void GtsvInLanes(const xjitc_call& call, int64_t begin, int64_t end);

}  // namespace xjitc_v2::linalg
