// The outcome of a check, for people and for CI.

#pragma once

#include <string>
#include <vector>

#include "cli/compare.h"
#include "ir/support/error.h"

namespace xjitc {

struct Verdict {
  std::string program;    // The first input.
  std::string reference;  // The golden file, "the interpreter" or "the program in f64".
  std::vector<Comparison> results;

  bool passed() const;
  // With a line for each result. If some differ it is an error, which lists only those.
  absl::StatusOr<std::string> ToText() const;
  std::string ToJson() const;
  std::string ToJunit() const;
};

// The JUnit report of a check that reached no verdict.
std::string JunitError(const std::string& program, absl::string_view message);

// Puts that in place of the report at `path`, if there is one, so that CI never reads an old pass.
void WithdrawJunit(const std::string& path, const std::string& program, absl::string_view message);

}  // namespace xjitc
