// The first few passes of the pipeline, for the steps of placement that follow single arrays
// through a module.

#pragma once

#include "passes/lowering/flatten_tuples.h"
#include "passes/lowering/inline_calls.h"
#include "passes/lowering/lower_layouts.h"
#include "passes/lowering/pad_dynamic_dimensions.h"

namespace xjitc {

// Keeps the order of effects, but not the tokens that ask for it.
inline absl::Status FlattenModule(Module& module, const PassOptions& options) {
  for (PassFunction pass : {InlineCalls, LowerLayouts, FlattenTuples, PadDynamicDimensions}) {
    RETURN_IF_ERROR(pass(module, options));
  }
  return absl::OkStatus();
}

}  // namespace xjitc
