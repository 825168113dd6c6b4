#include "cli/driver.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/console.h"
#include "frontend/match_arrays.h"
#include "frontend/read_group.h"

namespace xjitc {
namespace {

absl::StatusOr<std::map<std::string, int64_t>> ParseSizes(const std::vector<std::string>& flags) {
  std::map<std::string, int64_t> sizes;
  for (const std::string& flag : flags) {
    std::pair<std::string, std::string> parts = absl::StrSplit(flag, absl::MaxSplits('=', 1));
    int64_t size = 0;
    if (!absl::SimpleAtoi(parts.second, &size) || size < 0) {
      return Error("--dim takes a name and one size, as in `b=8`, not `%s`", flag);
    }
    if (!sizes.emplace(parts.first, size).second)
      return Error("--dim gives `%s` twice", parts.first);
  }
  return sizes;
}

}  // namespace

std::vector<std::string> ProgramFlags::FilesRead() const {
  std::vector<std::string> paths = inputs;
  if (config.config) paths.push_back(*config.config);
  if (!bind.empty()) paths.push_back(bind);
  return paths;
}

Driver::Driver(ProgramFlags flags, std::vector<std::string> arguments)
    : flags_(std::move(flags)),
      arguments_(std::move(arguments)),
      timeline_(flags_.time_passes),
      options_{.name = flags_.name.empty() ? NameAfterFile(flags_.inputs[0]) : flags_.name,
               .input_format = flags_.input_format,
               .verify_passes = flags_.verify_passes,
               .cache = flags_.no_cache ? nullptr : &cache_,
               .finished = [this](absl::string_view stage) { timeline_.Finished(stage); }} {}

absl::StatusOr<std::vector<Source>> Driver::ReadFiles() {
  ASSIGN_OR_RETURN(options_.config, ReadConfig(flags_.config));
  ASSIGN_OR_RETURN(options_.sizes, ParseSizes(flags_.sizes));
  options_.examples = [this](const std::vector<NamedArray>& arguments) {
    return SizesInFiles(options_.bound, arguments_, arguments);
  };
  std::vector<Source> sources;
  for (const std::string& path : flags_.inputs) {
    ASSIGN_OR_RETURN(sources.emplace_back(), ReadSource(path));
  }
  if (!flags_.bind.empty()) {
    ASSIGN_OR_RETURN(std::vector<StoredArray> arrays, ReadArrays(flags_.bind));
    options_.bound = {flags_.bind, std::move(arrays)};
  }
  return sources;
}

absl::StatusOr<ModuleGroup> Driver::Parse() {
  ASSIGN_OR_RETURN(std::vector<Source> sources, ReadFiles());
  return ParseModules(std::move(sources), options_);
}

absl::StatusOr<ModuleGroup> Driver::Read() {
  ASSIGN_OR_RETURN(std::vector<Source> sources, ReadFiles());
  absl::StatusOr<ModuleGroup> group = ReadModules(std::move(sources), options_);
  options_.bound.reset();  // Weights that a pass replaces can then be freed.
  return group;
}

absl::StatusOr<PlacedGroup> Driver::Place() {
  ASSIGN_OR_RETURN(ModuleGroup group, Read());
  return Place(std::move(group));
}

absl::StatusOr<PlacedGroup> Driver::Place(ModuleGroup group) {
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceModules(std::move(group), options_));
  for (const std::string& warning : placed.plan.warnings) Report(warning);
  return placed;
}

}  // namespace xjitc
