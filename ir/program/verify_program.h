// Checks a program before code is made from it: its kernels, that its buffers lie within their
// memory, and that each step has buffers that suit it.

#pragma once

#include "ir/program/program.h"

namespace xjitc {

absl::Status Verify(const Program& program);

}  // namespace xjitc
