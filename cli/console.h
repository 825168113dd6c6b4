// Standard output, which carries a command's result, and standard error, which carries the rest.

#pragma once

#include "ir/support/error.h"

namespace xjitc {

// Fails if the text is lost, as on a full disk.
absl::Status Print(absl::string_view text);

// Writes a line to standard error.
void Report(absl::string_view message);

// Replaces the line of progress, if standard error is a terminal. Any other output erases it.
void ShowProgress(absl::string_view line);

// A missing flag that only the program's contents reveal. It exits as the parser's own errors do.
inline absl::Status UsageError(const Diagnostic& error) {
  return absl::FailedPreconditionError(error.text());
}
inline bool IsUsageError(const absl::Status& status) { return absl::IsFailedPrecondition(status); }

}  // namespace xjitc
