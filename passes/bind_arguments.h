// Turns arguments into constants, for `--bind`. Later passes then fold what depends only on them,
// and pack weights at compile time.

#pragma once

#include <string>

#include "ir/module.h"

namespace xjitc {

// Each array of the file at `path` replaces the argument that it names, as `match_arrays.h` has it.
// The arguments that are left keep their order and their names.
absl::Status BindArguments(ModuleGroup& group, const std::string& path);

}  // namespace xjitc
