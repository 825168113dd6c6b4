// Chains the stages of the compiler. Each command runs them as far as it needs.

#pragma once

#include <string>
#include <vector>

#include "cli/timeline.h"
#include "codegen/artifact/artifact.h"
#include "frontend/config.h"
#include "passes/pipeline.h"
#include "passes/placement/place_group.h"

namespace xjitc {

// The flags that say what to compile, and for what.
struct ProgramFlags {
  std::vector<std::string> inputs;
  std::string input_format;
  ConfigFlags config;
  std::string bind;
  std::string name;  // Empty for the first input's stem.
  bool no_cache = false;
  bool time_passes = false;
  bool verify_passes = false;

  // The inputs, the config and the bound arrays.
  std::vector<std::string> FilesRead() const;
};

enum class Profiling : uint8_t { kOff, kOn };

class Driver {
 public:
  explicit Driver(ProgramFlags flags) : flags_(std::move(flags)), timeline_(flags_.time_passes) {}

  // Reads the config and the inputs, which may be any valid HLO.
  absl::StatusOr<ModuleGroup> Parse();
  // These go on from there. One of the two comes first; `Place` prints its warnings.
  absl::StatusOr<ModuleGroup> Read();
  absl::StatusOr<PlacedGroup> Place();
  absl::StatusOr<PlacedGroup> Place(ModuleGroup group);  // After `Read`.

  // One for each CPU that `--cpu` lists, the most capable first.
  absl::StatusOr<std::vector<CpuTarget>> Cpus() const;
  // Runs the named passes on modules that are not placed.
  absl::Status RunNamedPasses(ModuleGroup& group, const std::vector<std::string>& names);
  absl::Status Optimize(PlacedGroup& placed, const CpuTarget& cpu);
  // Optimizes each module and emits it. `version` tells apart the symbols for different CPUs.
  absl::StatusOr<std::vector<EmittedModule>> Emit(PlacedGroup placed, const CpuTarget& cpu,
                                                  size_t version = 0,
                                                  Profiling profiling = Profiling::kOff);
  // All that follows placement, unless the cache has the result.
  absl::StatusOr<Artifact> Compile(PlacedGroup placed, Profiling profiling = Profiling::kOff);
  bool IsCached(const PlacedGroup& placed) const;

  const Config& config() const { return config_; }
  Timeline& timeline() { return timeline_; }

 private:
  absl::StatusOr<std::string> Name() const;
  absl::StatusOr<Artifact> CompileAfresh(PlacedGroup placed, Profiling profiling);
  absl::StatusOr<std::string> CacheKey(const PlacedGroup& placed, Profiling profiling) const;
  PassOptions OptionsFor(const CpuTarget& cpu, bool is_host) const;
  PipelineOptions Instrumentation();

  ProgramFlags flags_;
  Timeline timeline_;
  Config config_;
};

}  // namespace xjitc
