// Runs the passes that take one placed module from HLO as it was read to kernels ready to emit.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "passes/pass.h"

namespace xjitc {

struct PipelineOptions {
  bool verify_each = false;
  // Called after each pass, to time or dump it.
  std::function<void(absl::string_view pass, double seconds, const Module& module)> after_pass;
};

absl::Status RunPipeline(Module& module, const PassOptions& options,
                         const PipelineOptions& pipeline = {});

// Runs only the passes named, in the order given. An unknown name is an error that lists the known.
absl::Status RunPasses(Module& module, const std::vector<std::string>& names,
                       const PassOptions& options, const PipelineOptions& pipeline = {});

}  // namespace xjitc
