// The custom calls that JAX emits for hints, top-k and random bits, as ordinary ops.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Gives nothing for any other target, and for a call whose shapes do not fit its target.
std::optional<Tensor> DecomposeBuiltinCall(Tensor call);

// Whether `DecomposeBuiltinCall` knows the target.
bool IsBuiltinCall(absl::string_view target);

}  // namespace xjitc
