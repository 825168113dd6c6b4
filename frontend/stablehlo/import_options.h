// What StableHLO may leave open, and HLO cannot.

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/analysis/index_expr.h"
#include "ir/analysis/ranged_sizes.h"
#include "ir/hlo/named_array.h"
#include "ir/support/error.h"
#include "ir/target/target.h"

namespace xjitc {

struct ImportOptions {
  // Picks among the platforms of a `jax.export` file.
  DeviceKind device = DeviceKind::kCpu;
  // The values of symbolic sizes.
  std::map<std::string, int64_t> sizes;
  // Is asked, if those leave any open, for the sizes of as many arguments as it knows. What is
  // symbolic in their shapes is `Shape::kUnbounded`.
  std::function<absl::StatusOr<std::vector<std::optional<Dims>>>(const std::vector<NamedArray>&)>
      examples;
  // The symbolic sizes that are left to each run, and where to say what follows from those that
  // the module has. It then takes each as an s32, after its other arguments.
  std::map<std::string, Interval> ranges;
  RangedSizes* ranged = nullptr;
};

// A module has a frontend attribute of this prefix for each of `sizes` and `ranges` that it has.
inline constexpr char kSizeAttribute[] = "xjitc.size.";

}  // namespace xjitc
