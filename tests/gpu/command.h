// Runs the compiler as a user would, with the stand-in driver in place of NVIDIA's.

#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace xjitc {

struct Outcome {
  int status = 0;
  std::string output;                     // Errors included.
  std::map<std::string, int64_t> counts;  // The driver's report, if it was loaded.

  // The sum of the counts whose names hold `part`.
  int64_t Count(const std::string& part) const;
};

// Runs a shell command in tests/gpu, where `xjitc` is the one just built and `$SCRATCH` is an empty
// folder.
Outcome RunCommand(const std::string& command);

}  // namespace xjitc
