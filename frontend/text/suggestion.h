// Finds what a misspelt name probably meant.

#pragma once

#include <string>

#include "ir/support/error.h"

namespace xjitc {

class Suggestion {
 public:
  explicit Suggestion(absl::string_view misspelt);

  void Consider(absl::string_view candidate);
  // `error`, with the nearest candidate as a hint if that is near enough.
  Diagnostic AddTo(Diagnostic error) const;

 private:
  absl::string_view misspelt_;
  std::string nearest_;
  unsigned edits_;  // To `nearest_`, or the most that a typing slip explains.
};

}  // namespace xjitc
