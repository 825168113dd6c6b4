// Makes a failing program small, by trying simple cuts and keeping those after which it still
// fails.

#pragma once

#include "absl/functional/function_ref.h"
#include "ir/hlo/module.h"

namespace xjitc::random_programs {

// Each program that `still_fails` sees is valid, and has defined results if `module` does.
Module Shrink(Module module, absl::FunctionRef<bool(const Module&)> still_fails);

}  // namespace xjitc::random_programs
