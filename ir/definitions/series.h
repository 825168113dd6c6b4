// A function as a power series for each of f32 and f64.

#pragma once

#include <initializer_list>

namespace xjitc {

struct Series {
  double center;
  std::initializer_list<double> coefficients;  // Of the powers of `x - center`, lowest first.
};

struct Approximation {
  Series f32;
  Series f64;
};

}  // namespace xjitc
