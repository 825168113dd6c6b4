// What the readers of files share in reporting errors.

#pragma once

#include <memory>
#include <string>

#include "ir/support/error.h"

namespace xjitc {

// An error that has no place yet. The caller, which knows the place, adds it.
template <typename... Args>
absl::Status Fact(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

}  // namespace xjitc
