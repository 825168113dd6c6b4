// The outcome of a golden check, for people and for CI.

#pragma once

#include <string>
#include <vector>

#include "cli/compare.h"
#include "ir/error.h"

namespace xjitc {

struct Verdict {
  std::string program;    // The first input.
  std::string reference;  // The golden file, or "the interpreter".
  std::vector<Comparison> results;

  // An error with a line for each result that differs.
  absl::Status ToStatus() const;
  std::string ToJson() const;
  std::string ToJunit() const;
};

}  // namespace xjitc
