// Real numbers, vectors of them and complex numbers under one set of names, so that each routine is
// written once.
//
// `std::complex` would not do: its products and quotients call the compiler's support library.

#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

// Code that handles vectors is inlined into a function that is compiled for their width. So no
// vector is passed in a call, and the warning that the ABI for one would vary does not apply.
#pragma GCC diagnostic ignored "-Wpsabi"
#define XJITC_INLINE [[gnu::always_inline]] static inline
#define XJITC_UNROLL _Pragma("GCC unroll 16")

namespace xjitc_v2::linalg {

template <typename R>
struct Complex {
  R re;
  R im;

  Complex() = default;
  Complex(R re, R im = 0) : re(re), im(im) {}
  bool operator==(const Complex&) const = default;

  Complex operator-() const { return {-re, -im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  // Scales `b` first, so that its square cannot overflow.
  friend Complex operator/(Complex a, Complex b) {
    R scale = std::fmax(std::abs(b.re), std::abs(b.im));
    Complex unit = {b.re / scale, -b.im / scale};
    Complex numerator = a * unit;
    R denominator = b.re * unit.re - b.im * unit.im;
    return {numerator.re / denominator, numerator.im / denominator};
  }
  Complex& operator+=(Complex other) { return *this = *this + other; }
  Complex& operator-=(Complex other) { return *this = *this - other; }
  Complex& operator*=(Complex other) { return *this = *this * other; }
};

template <typename T>
constexpr bool kIsComplex = requires(T x) { x.im; };

template <typename T>
XJITC_INLINE auto Re(T x) {
  if constexpr (kIsComplex<T>)
    return x.re;
  else
    return x;
}

template <typename T>
auto Im(T x) {
  if constexpr (kIsComplex<T>)
    return x.im;
  else
    return T(0);
}

template <typename T>
XJITC_INLINE T Conj(T x) {
  if constexpr (kIsComplex<T>)
    return {x.re, -x.im};
  else
    return x;
}

template <typename T>
using Real = decltype(Re(T()));

// |re| + |im|: the cheap measure by which LAPACK picks pivots.
template <typename T>
XJITC_INLINE Real<T> Magnitude(T x) {
  if constexpr (kIsComplex<T>) {
    return std::abs(x.re) + std::abs(x.im);
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::abs(x);
  } else {
    return x < 0 ? -x : x;
  }
}

template <typename R>
XJITC_INLINE R SquareRoot(R x) {
  if constexpr (std::is_floating_point_v<R>) {
    return std::sqrt(x);
  } else {
    XJITC_UNROLL for (size_t lane = 0; lane < sizeof(x) / sizeof(x[0]); ++lane) x[lane] =
        std::sqrt(x[lane]);
    return x;
  }
}

template <typename R>
constexpr R kRoundoff = std::numeric_limits<R>::epsilon() / 2;
template <typename R>
constexpr R kSmallestNormal = std::numeric_limits<R>::min();

// Whether a sum of squares neither overflowed nor lost digits to underflow.
template <typename R>
bool IsSafeSquare(R sum) {
  return sum > kSmallestNormal<R> / kRoundoff<R> && std::isfinite(sum);
}

template <typename R>
R Hypot(R a, R b) {
  R sum = a * a + b * b;
  return IsSafeSquare(sum) ? std::sqrt(sum) : std::hypot(a, b);
}

}  // namespace xjitc_v2::linalg
