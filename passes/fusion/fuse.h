// Gathers all arithmetic into kernels. Outside them remain parameters, constants, tuples, reshapes
// that only rename a buffer, loops, branches and custom calls.
//
// `choose_roots.h` and `merge_kernels.h` make the decisions; this builds the fusions. Control
// dependencies are dropped: effects keep their order, and nothing else can tell.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status Fuse(Module& module, const PassOptions& options);

}  // namespace xjitc
