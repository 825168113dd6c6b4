// Builds calls of the runtime's linear algebra routines.

#pragma once

#include "absl/strings/match.h"

namespace xjitc {

// Whether a custom call's `target` is such a routine. It is then also the name of an
// `xjitc_function` in the runtime, which has no effect but its results.
inline bool IsLinearAlgebraRoutine(absl::string_view target) {
  return absl::StartsWith(target, "xjitc_v1_linalg_") ||
         absl::StartsWith(target, "xjitc_v1_lapack_");
}

}  // namespace xjitc
