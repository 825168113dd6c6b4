// Reads the files that a command names, and hands them to the stages of the compiler.

#pragma once

#include <string>
#include <vector>

#include "cli/timeline.h"
#include "compiler/cache_store.h"
#include "compiler/stages.h"

namespace xjitc {

// The flags that say what to compile, and for what.
struct ProgramFlags {
  std::vector<std::string> inputs;
  std::string input_format;
  ConfigFlags config;
  std::string bind;
  std::vector<std::string> sizes;  // NAME=N
  std::string name;                // Empty for the first input's stem.
  bool no_cache = false;
  bool time_passes = false;
  bool verify_passes = false;

  // The inputs, the config and the bound arrays.
  std::vector<std::string> FilesRead() const;
};

class Driver {
 public:
  // The arrays in the files `arguments` settle the symbolic sizes that the flags leave open.
  explicit Driver(ProgramFlags flags, std::vector<std::string> arguments = {});

  // Reads the config and the inputs, which may be any valid HLO.
  absl::StatusOr<ModuleGroup> Parse();
  // These go on from there. One of the two comes first; `Place` prints its warnings.
  absl::StatusOr<ModuleGroup> Read();
  absl::StatusOr<PlacedGroup> Place();
  absl::StatusOr<PlacedGroup> Place(ModuleGroup group);  // After `Read`.

  // For the later stages, once one of those has run.
  const CompileOptions& options() const { return options_; }
  Timeline& timeline() { return timeline_; }

 private:
  absl::StatusOr<std::vector<Source>> ReadFiles();

  ProgramFlags flags_;
  std::vector<std::string> arguments_;
  Timeline timeline_;
  CacheStore cache_;
  CompileOptions options_;
};

}  // namespace xjitc
