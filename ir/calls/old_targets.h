// The LAPACK calls of JAX 0.4, such as `lapack_spotrf`. They take their options and sizes as scalar
// operands before the arrays, and give their workspaces as results.

#pragma once

#include <map>
#include <string>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Such a call in the terms of today's target.
struct UpgradedCall {
  std::string target;
  std::map<std::string, std::string> options;
  Tensors operands;
  // For each of the old results, the digit of the new one, or `-` for a workspace. Any further old
  // results are workspaces, or a status that is always 0.
  absl::string_view results;
};

bool IsOldLapackTarget(absl::string_view target);

// Nothing, if the operands do not fit the target.
std::optional<UpgradedCall> UpgradeLapackCall(Tensor call);

}  // namespace xjitc
