// The world outside an interpreted module: its peers, its host, and the functions of its caller.

#pragma once

#include <vector>

#include "ir/hlo/module.h"
#include "runtime_stub/rng_state.h"

namespace xjitc {

class Environment {
 public:
  virtual ~Environment() = default;

  virtual xjitc_v2::RngState FirstRngState() const { return {}; }

  // The value of an op that reaches outside: a send, a recv or their `-done`, a feed, a collective
  // (also its `-start`), `replica-id`, `partition-id`, or a custom call that the interpreter does
  // not know. Operands and the result have the instruction's shapes; a token is a `Literal` with no
  // bytes.
  virtual absl::StatusOr<Literal> Perform(const Module& module, const Instruction& instruction,
                                          const std::vector<Literal>& operands) = 0;
};

}  // namespace xjitc
