// Checks that a module is valid HLO. What it accepts, the rest of the compiler either handles or
// refuses with a clear error.

#pragma once

#include "ir/module.h"

namespace xjitc {

absl::Status Verify(const Module& module);
absl::Status Verify(const ModuleGroup& group);

// The part of `Verify` that `Computation::Parameters` relies on. Readers need it early.
absl::Status VerifyParameterNumbers(const Computation& computation);

}  // namespace xjitc
