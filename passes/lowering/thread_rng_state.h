// Turns the hidden counter behind `rng-get-and-update-state` into an ordinary value, which passes
// through the loops and branches that use it. The runtime says where it starts in each run; see
// `runtime_stub/rng_state.h`. Expects flat tuples.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

inline bool UsesRngState(const Instruction& instruction) {
  return instruction.opcode == kRng || instruction.opcode == kRngGetAndUpdateState;
}

absl::Status ThreadRngState(Module& module, const PassOptions& options);

}  // namespace xjitc
