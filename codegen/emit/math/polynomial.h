// Polynomials and constants that differ between f32 and f64.

#pragma once

#include <initializer_list>

#include "codegen/emit/value.h"

namespace xjitc {

template <typename T>
struct ByPrecision {
  T f32;
  T f64;

  const T& For(Value x) const { return x.type() == kF32 ? f32 : f64; }
};

// Coefficients, lowest power first.
using Polynomial = ByPrecision<std::initializer_list<double>>;

Value Evaluate(const Polynomial& polynomial, Value x);
// x + x^3 P(x^2).
Value EvaluateOdd(const Polynomial& polynomial, Value x);

}  // namespace xjitc
