// Turns arguments into constants, for `--bind`. Later passes then fold what depends only on them,
// and pack weights at compile time.

#pragma once

#include <string>

#include "ir/module.h"

namespace xjitc {

// Each array of the file at `path` replaces the argument that it names: as `arr_N` for the N-th, or
// by name. Punctuation does not count, so "layers.0.w" names JAX's `layers[0]['w']`. The arguments
// that are left keep their order.
absl::Status BindArguments(ModuleGroup& group, const std::string& path);

}  // namespace xjitc
