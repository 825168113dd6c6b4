// Chains the stages of the compiler. Each command runs them as far as it needs.

#pragma once

#include <string>
#include <vector>

#include "cli/timeline.h"
#include "frontend/config.h"
#include "passes/pipeline.h"
#include "passes/placement/place_group.h"

namespace xjitc {

// The flags that say what to compile, and for what.
struct ProgramFlags {
  std::vector<std::string> inputs;
  std::string input_format;
  ConfigFlags config;
  bool time_passes = false;
  bool verify_passes = false;
};

class Driver {
 public:
  explicit Driver(ProgramFlags flags) : flags_(std::move(flags)), timeline_(flags_.time_passes) {}

  // Reads the config and the inputs. One of these two comes first; `Place` prints its warnings.
  absl::StatusOr<ModuleGroup> Read();
  absl::StatusOr<PlacedGroup> Place();

  // One for each CPU that `--cpu` lists, the most capable first.
  absl::StatusOr<std::vector<CpuTarget>> Cpus() const;
  // Runs the named passes on modules that are not placed.
  absl::Status RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names);
  absl::Status Optimize(PlacedGroup& placed, const CpuTarget& cpu);

 private:
  PassOptions OptionsFor(const CpuTarget& cpu, bool is_host) const;
  PipelineOptions Instrumentation();

  ProgramFlags flags_;
  Timeline timeline_;
  Config config_;
};

}  // namespace xjitc
