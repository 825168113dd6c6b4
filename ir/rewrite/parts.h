// A complex value as its two parts, with the arithmetic that needs no special cases.

#pragma once

namespace xjitc {

// `Real` is whatever stands for real values and has their operators, such as `Tensor`.
template <typename Real>
struct Parts {
  Real re;
  Real im;

  friend Parts operator+(Parts a, Parts b) { return {a.re + b.re, a.im + b.im}; }
  friend Parts operator-(Parts a, Parts b) { return {a.re - b.re, a.im - b.im}; }
  friend Parts operator-(Parts z) { return {-z.re, -z.im}; }
  friend Parts operator*(Parts a, Parts b) {
    return Product(a, b, [](Real x, Real y) { return x * y; });
  }
  friend Parts operator*(Parts z, double factor) { return {z.re * factor, z.im * factor}; }

  // Extends `multiply`, which is linear in each of two real values, to complex ones.
  friend Parts Product(Parts a, Parts b, auto multiply) {
    Real terms[] = {multiply(a.re, b.re), multiply(a.im, b.im), multiply(a.re, b.im),
                    multiply(a.im, b.re)};
    return {terms[0] - terms[1], terms[2] + terms[3]};
  }
  // Applies `function` to each part.
  friend Parts Each(Parts z, auto function) { return {function(z.re), function(z.im)}; }

  friend Parts Conjugate(Parts z) { return {z.re, -z.im}; }
  friend Parts TimesI(Parts z) { return {-z.im, z.re}; }
  friend Parts OverI(Parts z) { return {z.im, -z.re}; }
  // i times the conjugate.
  friend Parts Swapped(Parts z) { return {z.im, z.re}; }
};

}  // namespace xjitc
