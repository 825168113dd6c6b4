// Checks that a module is valid HLO. What it accepts, the rest of the compiler either handles or
// refuses with a clear error.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

absl::Status Verify(const Module& module);
absl::Status Verify(const ModuleGroup& group);

// An unbounded dimension, `f32[?]`, is valid HLO, so `Verify` only skips the shape rules around it.
// All else in the compiler needs a group that also passes this.
absl::Status VerifySizesAreKnown(const ModuleGroup& group);

// The part of `Verify` that `Computation::Parameters` relies on. Readers need it early.
absl::Status VerifyParameterNumbers(const Computation& computation);

}  // namespace xjitc
