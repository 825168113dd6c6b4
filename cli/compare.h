// Says whether a result is near enough to the expected one, and if not, where it is worst.

#pragma once

#include <optional>
#include <string>

#include "cli/tolerance.h"
#include "ir/hlo/literal.h"

namespace xjitc {

// How far each side is, at most, from the program evaluated in f64.
struct Distances {
  double got = 0;
  double want = 0;
};

struct Comparison {
  std::string name;
  Shape shape;
  std::optional<Tolerance> tolerance;  // Integers and pred must be equal.
  int64_t differing_count = 0;
  int64_t nan_count = 0;  // Of the elements that are NaN on both sides, and so match.
  // The element that is furthest beyond the tolerance, if any is.
  Dims worst_index;
  std::string got;
  std::string want;
  std::optional<Distances> from_f64;
};

// The two have one shape. `rounding` is added to the absolute tolerance.
Comparison Compare(std::string name, const Literal& got, const Literal& want,
                   const ToleranceFlags& flags, double rounding = 0);

// The largest difference between two elements, whatever their types. It is infinite if only one of
// them is NaN.
double Distance(const Literal& a, const Literal& b);

// By how much two right evaluations of a program can differ, given one of them and the `exact` one.
// It is 0 where rounding moves the result so far that to allow for it would let anything pass.
double RoundingAllowance(const Literal& rounded, const Literal& exact);

// Whether it has elements, and no other.
bool IsAllNan(const Literal& array);

}  // namespace xjitc
