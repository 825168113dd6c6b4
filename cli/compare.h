// Says whether a result is near enough to the expected one, and if not, where it is worst.

#pragma once

#include <optional>
#include <string>

#include "ir/literal.h"

namespace xjitc {

// A float passes if |got - want| <= absolute + relative * |want|, or if it is within `ulp`. NaN
// matches NaN, and an infinity only itself. Integers and pred must be equal.
//
// `relative` defaults by type. `absolute` defaults to `relative` times the median size of the
// expected values, since a sum that cancels keeps the error of its terms. With `ulp`, both default
// to 0.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
  std::optional<double> ulp;
};

struct Comparison {
  std::string name;
  Shape shape;
  int64_t differing_count = 0;
  // The element that is furthest beyond the tolerance, if any is.
  Dims worst_index;
  std::string got;
  std::string want;
};

// The two have one shape.
Comparison Compare(std::string name, const Literal& got, const Literal& want,
                   const Tolerance& tolerance);

}  // namespace xjitc
