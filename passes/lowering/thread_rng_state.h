// Turns the hidden counter behind `rng-get-and-update-state` into an ordinary value, which passes
// through the loops and branches that use it. Every run starts it from the same number, so that a
// program that uses `rng` is as repeatable as any other. Expects flat tuples.

#pragma once

#include "passes/pass.h"

namespace xjitc {

absl::Status ThreadRngState(Module& module, const PassOptions& options);

}  // namespace xjitc
