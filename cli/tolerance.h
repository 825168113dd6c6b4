// How far a float may be from the expected one.

#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/hlo/element_type.h"

namespace xjitc {

// A float passes if |got - want| <= absolute + relative * |want|, or if it is within `ulp`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  double ulp = 0;
};

// As the user gave it.
struct ToleranceFlags {
  std::optional<double> relative;
  std::optional<double> absolute;
  std::optional<double> ulp;

  // `relative` defaults by type. `absolute` defaults to `relative` times the typical size of the
  // expected values, since a sum that cancels keeps the error of its terms. With `ulp`, both
  // default to 0.
  Tolerance For(ElementType real_type, absl::FunctionRef<double()> typical_size) const;
  bool is_default() const { return !relative && !absolute && !ulp; }
};

// The median of the `sizes` that are finite and not zero, unless that is a large value which only
// fills places, as the -1e9 of a mask does. Then it is that of the sizes below.
double TypicalSize(std::vector<double> sizes);

}  // namespace xjitc
