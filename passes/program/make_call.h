// Turns a custom call that is left after lowering into a `Call`.

#pragma once

#include "ir/program/program.h"

namespace xjitc {

absl::StatusOr<Call> MakeCall(const Module& module, const Computation& computation,
                              const Instruction& op);

}  // namespace xjitc
