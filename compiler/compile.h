// The compiler as a library: from the bytes of a module group to its artifact, in memory.
//
// It prints nothing, and any number of threads may call it at once. It touches no file, except
// those of the cache if it is given one, and the temporary ones that `ptxas` needs for a GPU.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codegen/artifact/artifact.h"
#include "compiler/tuning_file.h"
#include "frontend/arrays.h"
#include "frontend/config.h"
#include "frontend/list_arrays.h"
#include "frontend/stablehlo/import_options.h"
#include "ir/program/plan.h"

namespace xjitc {

class CacheStore;

struct CompileOptions {
  Config config;
  std::string name;          // A C identifier. Empty for the stem of the first source's name.
  std::string input_format;  // One of `InputFormats`, or empty to tell from the contents.
  std::map<std::string, int64_t> sizes;        // Of a polymorphic module, by their symbols.
  decltype(ImportOptions::examples) examples;  // Can give those that `sizes` does not.
  std::optional<ArrayFile> bound;              // Arrays that replace the arguments of their names.
  std::map<std::string, Interval> ranges;      // The sizes that each run chooses.
  // Arrays that the arguments of their names come from. Only their names and shapes are looked at:
  // `weight_file.h` then writes the values.
  std::vector<ListedArray> weights;
  Tuning tuning;
  bool profile = false;  // The program notes each step that it takes.
  bool verify_passes = false;
  const CacheStore* cache = nullptr;
  // Is told the name of each stage and pass as it ends.
  std::function<void(absl::string_view stage)> finished = [](absl::string_view) {};
};

struct Compilation {
  Artifact artifact;
  Plan plan;  // The arrays and devices of its first entry, and any warnings.
};

// One of the programs of a library. With the empty name, it is the only one.
struct EntrySources {
  std::string name;
  std::vector<Source> sources;
};

absl::StatusOr<Compilation> Compile(std::vector<Source> sources, CompileOptions options = {});
absl::StatusOr<Compilation> CompileEntries(std::vector<EntrySources> entries,
                                           const CompileOptions& options);

}  // namespace xjitc
