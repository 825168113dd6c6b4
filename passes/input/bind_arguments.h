// Turns arguments into constants, for `--bind`. Later passes then fold what depends only on them,
// and pack weights at compile time.

#pragma once

#include <string>

#include "frontend/arrays.h"
#include "ir/hlo/module.h"

namespace xjitc {

// Each array of `file` replaces the argument that it names, as `match_arrays.h` has it.
// The arguments that are left keep their order and their names.
absl::Status BindArguments(ModuleGroup& group, const ArrayFile& file);
// The same for those arrays of `file` that name one. It may hold others.
absl::Status BindNamedArguments(ModuleGroup& group, ArrayFile file);

}  // namespace xjitc
