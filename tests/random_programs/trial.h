// One comparison of compiled code with the interpreter. It runs in a process of its own, so that a
// crash or a hang is a finding like any other.

#pragma once

#include <optional>
#include <string>

#include "ir/hlo/module.h"

namespace xjitc::random_programs {

struct Failure {
  enum class Kind : uint8_t { kWrong, kError, kCrash, kHang, kReferenceFails };

  Kind kind;
  std::string message;
};

// `target` is "gpu", "native", or a name that `--cpu` takes. `seed` picks the arguments.
std::optional<Failure> Try(const Module& module, const std::string& target, uint64_t seed);

}  // namespace xjitc::random_programs
