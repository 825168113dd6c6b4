// The arithmetic of Fourier transforms, for any kind of real value: tensors, emitted vectors, or
// numbers. All transforms here are forward. Swapping the parts before and after inverts one.

#pragma once

#include <numbers>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/hlo/literal.h"
#include "ir/rewrite/parts.h"

namespace xjitc {

// A transform of prime size p takes p^2 operations, so it is written out only up to this size.
inline constexpr int64_t kMaxPrimeRadix = 31;

// exp(-2 pi i k / n).
Parts<double> RootOfUnity(int64_t k, int64_t n);
// The entries 0 to `count` - 1, as an array of shape [count, 2].
Literal TabulateParts(ElementType type, int64_t count,
                      absl::FunctionRef<Parts<double>(int64_t)> entry);
// Ascending, with repeats.
Dims PrimeFactors(int64_t n);
// Few factors of `n`, ascending, none above `limit` unless it is prime.
Dims ChooseRadices(int64_t n, int64_t limit);

// z times `RootOfUnity(k, n)`. Eighths of a turn need fewer products, or none.
template <typename Real>
Parts<Real> Rotate(Parts<Real> z, int64_t k, int64_t n) {
  if (8 * k % n != 0) {
    Parts<double> root = RootOfUnity(k, n);
    Parts<Real> across = TimesI(z) * root.im;
    return z * root.re + across;
  }
  int64_t eighths = 8 * k / n % 8;
  if (eighths % 2 == 1) z = (z + OverI(z)) * (1 / std::numbers::sqrt2);
  if (eighths % 4 >= 2) z = OverI(z);
  return eighths >= 4 ? -z : z;
}

// For an odd size. Inputs j and n - j share a cosine, and so do those two outputs.
template <typename Real>
std::vector<Parts<Real>> OddDft(const std::vector<Parts<Real>>& x) {
  int64_t n = std::ssize(x);
  std::vector<Parts<Real>> sums(1), differences(1), y(n, x[0]);
  for (int64_t j = 1; 2 * j < n; ++j) {
    sums.push_back(x[j] + x[n - j]);
    differences.push_back(x[j] - x[n - j]);
    y[0] = y[0] + sums[j];
  }
  for (int64_t k = 1; 2 * k < n; ++k) {
    Parts<Real> even = x[0], odd;
    for (int64_t j = 1; 2 * j < n; ++j) {
      Parts<double> root = RootOfUnity(j * k, n);
      even = even + sums[j] * root.re;
      Parts<Real> term = differences[j] * root.im;
      odd = j == 1 ? term : odd + term;
    }
    odd = TimesI(odd);
    y[k] = even + odd;
    y[n - k] = even - odd;
  }
  return y;
}

// The transform of `x`, written out in full by Cooley and Tukey's recursion.
template <typename Real>
std::vector<Parts<Real>> Dft(const std::vector<Parts<Real>>& x) {
  int64_t n = std::ssize(x);
  if (n == 1) return x;
  if (n == 2) return {x[0] + x[1], x[0] - x[1]};
  int64_t radix = n % 4 == 0 && n > 4 ? 4 : PrimeFactors(n)[0];
  if (radix == n) return OddDft(x);
  int64_t rest = n / radix;
  std::vector<std::vector<Parts<Real>>> classes(radix);  // Of the frequencies, modulo `radix`.
  for (int64_t j = 0; j < rest; ++j) {
    std::vector<Parts<Real>> legs;
    for (int64_t q = 0; q < radix; ++q) legs.push_back(x[j + q * rest]);
    legs = Dft(legs);
    for (int64_t q = 0; q < radix; ++q) classes[q].push_back(Rotate(legs[q], j * q, n));
  }
  std::vector<Parts<Real>> y(n);
  for (int64_t q = 0; q < radix; ++q) {
    std::vector<Parts<Real>> part = Dft(classes[q]);
    for (int64_t k = 0; k < rest; ++k) y[k * radix + q] = part[k];
  }
  return y;
}

// A real signal of 2h points is transformed as a complex one of h, whose parts are its even and odd
// samples. Given entries k and h - k of that spectrum, and `twiddle` = `UnpackingTwiddle(k, h)`,
// this gives twice those two entries of the real signal's spectrum. With the conjugate twiddle it
// goes the other way.
template <typename Real>
std::pair<Parts<Real>, Parts<Real>> Untangle(Parts<Real> low, Parts<Real> high,
                                             Parts<Real> twiddle) {
  high = Conjugate(high);
  Parts<Real> even = low + high;
  Parts<Real> odd = (low - high) * twiddle;
  Parts<Real> sum = even + odd;
  return {sum, Conjugate(even - odd)};
}

inline Parts<double> UnpackingTwiddle(int64_t k, int64_t half) {
  return OverI(RootOfUnity(k, 2 * half));
}

}  // namespace xjitc
