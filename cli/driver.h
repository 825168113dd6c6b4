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
  std::vector<std::string> entries;  // NAME=FILE, in place of the inputs.
  std::string call;                  // The entry that a command is about, if there are several.
  std::string input_format;
  ConfigFlags config;
  std::string bind;
  std::string weights;
  std::string tuning;
  std::vector<std::string> sizes;  // NAME=N or NAME=LOW..HIGH
  std::string name;                // Empty for the first input's stem.
  bool no_cache = false;
  bool time_passes = false;
  bool verify_passes = false;

  // The inputs, or the entries' files.
  std::vector<std::string> Programs() const;
  // The first of those, to stand for all in a report.
  std::string Label() const { return Programs().empty() ? "xjitc" : Programs()[0]; }
  // Those, the config, the tuning, and the files of arrays, with any shards.
  std::vector<std::string> FilesRead() const;
};

class Driver {
 public:
  // The arrays in the files `arguments` settle the symbolic sizes that the flags leave open.
  explicit Driver(ProgramFlags flags, std::vector<std::string> arguments = {});

  // Reads the config and the inputs, which may be any valid HLO.
  absl::Status Parse();
  // These go on from there. One of the two comes first; `Place` prints its warnings.
  absl::StatusOr<std::vector<ReadEntry>> Read();
  absl::StatusOr<std::vector<PlacedGroup>> Place();
  absl::StatusOr<std::vector<PlacedGroup>> Place(std::vector<ReadEntry> entries);  // After `Read`.

  // The position of the entry that the command is about.
  absl::StatusOr<size_t> Chosen() const;
  // As the first two, but they give that entry alone.
  absl::StatusOr<ModuleGroup> ReadChosen();
  absl::StatusOr<PlacedGroup> PlaceChosen();
  // That entry as the interpreter takes it: with its weights as constants, and with the sizes that
  // the arguments have, or else the largest.
  absl::StatusOr<ModuleGroup> Reference(const std::vector<ReadEntry>& entries);

  // For the later stages, once one of those has run.
  const CompileOptions& options() const { return options_; }
  Timeline& timeline() { return timeline_; }

 private:
  absl::StatusOr<std::vector<EntrySources>> ReadFiles();

  ProgramFlags flags_;
  std::vector<std::string> arguments_;
  Timeline timeline_;
  CacheStore cache_;
  CompileOptions options_;
  std::vector<EntrySources> sources_;  // Kept for `Reference`, if there are ranges.
};

}  // namespace xjitc
