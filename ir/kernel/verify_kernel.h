// Checks what the back ends count on: that a body is well formed and stays within its arrays, and
// that its schedule suits it and covers all of its work.

#pragma once

#include "ir/kernel/kernel.h"

namespace xjitc {

absl::Status Verify(const Kernel& kernel);

}  // namespace xjitc
