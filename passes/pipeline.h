// Runs the passes that take one placed module from HLO as it was read to fusions in the order that
// they run.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "passes/common/pass.h"

namespace xjitc {

struct PipelineOptions {
  bool verify_each = false;
  // Called after each pass, to time it.
  std::function<void(absl::string_view pass)> after_pass;
};

// Modules that share weights all run the first part before any runs the second.
enum class PipelinePart : uint8_t { kWhole, kUpToLayouts, kFromLayouts };

// All but the last, `tune`.
absl::Status RunPipeline(Module& module, const PassOptions& options,
                         const PipelineOptions& pipeline = {},
                         PipelinePart part = PipelinePart::kWhole);

// Runs only the passes named, in the order given. An unknown name is an error that lists the known.
absl::Status RunPasses(Module& module, const std::vector<std::string>& names,
                       const PassOptions& options, const PipelineOptions& pipeline = {});

}  // namespace xjitc
