// Says which Python code made an op, in words for someone who did not write the library that did.
//
// An op's own stack ends at the innermost `jit`, often deep inside a library. The user's frame is
// then on a `call` further out, so this must look before calls are inlined.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

class PythonOrigins {
 public:
  explicit PythonOrigins(const Module& module);

  // "`solve` at main.py:9, by way of `check` at library/errors.py:111", for an op of
  // `computation`. Empty if the module does not say.
  std::string Of(ComputationId computation, const Instruction& op) const;

 private:
  std::set<std::string> UsersFrames(ComputationId computation, const Instruction& op) const;

  const SourceTables& tables_;
  std::vector<std::set<std::string>> callers_;  // By computation: the user's frames that call it.
};

// "`solve` at main.py:9", or empty.
std::string InnermostFrame(const Instruction& op, const SourceTables& tables);

// "A or B", of a few origins.
std::string JoinOrigins(const std::set<std::string>& origins);

}  // namespace xjitc
