#include "cli/driver.h"

#include <filesystem>
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/console.h"
#include "frontend/diagnostics.h"
#include "frontend/match_arrays.h"
#include "frontend/read_group.h"
#include "passes/input/bind_arguments.h"

namespace xjitc {
namespace {

std::pair<std::string, std::string> SplitAtFirst(const std::string& text, absl::string_view sign) {
  return absl::StrSplit(text, absl::MaxSplits(absl::ByString(sign), 1));
}

absl::Status ParseSizes(const std::vector<std::string>& flags, CompileOptions& options) {
  for (const std::string& flag : flags) {
    auto [name, value] = SplitAtFirst(flag, "=");
    bool is_range = absl::StrContains(value, "..");
    auto [low, high] = SplitAtFirst(value, "..");
    Interval range;
    if (!absl::SimpleAtoi(low, &range.min) ||
        !absl::SimpleAtoi(is_range ? high : low, &range.max) || range.min < 0 ||
        range.max < range.min || (is_range && range.max > INT32_MAX)) {
      return Error("--dim takes a name and a size or a range, as in `b=8` or `b=1..64`, not `%s`",
                   flag);
    }
    if (options.sizes.contains(name) || options.ranges.contains(name))
      return Error("--dim gives `%s` twice", name);
    if (is_range) {
      options.ranges[name] = range;
    } else {
      options.sizes[name] = range.min;
    }
  }
  return absl::OkStatus();
}

// The bound arrays and the weights, as far as their names and shapes go.
std::vector<ListedArray> Supplied(const CompileOptions& options) {
  std::vector<ListedArray> arrays = options.weights;
  for (const StoredArray& array :
       options.bound ? options.bound->arrays : std::vector<StoredArray>()) {
    std::string name = array.name.empty()
                           ? std::filesystem::path(options.bound->name).stem().string()
                           : array.name;
    arrays.push_back({name, array.value.shape(), array.is_raw, options.bound->name});
  }
  return arrays;
}

}  // namespace

std::vector<std::string> ProgramFlags::Programs() const {
  std::vector<std::string> paths = inputs;
  for (const std::string& entry : entries) paths.push_back(SplitAtFirst(entry, "=").second);
  return paths;
}

std::vector<std::string> ProgramFlags::FilesRead() const {
  std::vector<std::string> paths = Programs();
  if (config.config) paths.push_back(*config.config);
  if (!tuning.empty()) paths.push_back(tuning);
  if (!bind.empty()) paths.push_back(bind);
  if (weights.empty()) return paths;
  paths.push_back(weights);
  for (const ListedArray& array : ListArraysIn(weights).value_or(std::vector<ListedArray>())) {
    if (array.file != paths.back()) paths.push_back(array.file);
  }
  return paths;
}

Driver::Driver(ProgramFlags flags, std::vector<std::string> arguments)
    : flags_(std::move(flags)),
      arguments_(std::move(arguments)),
      timeline_(flags_.time_passes),
      options_{.name = flags_.name.empty() ? NameAfterFile(flags_.Label()) : flags_.name,
               .input_format = flags_.input_format,
               .verify_passes = flags_.verify_passes,
               .cache = flags_.no_cache ? nullptr : &cache_,
               .finished = [this](absl::string_view stage) { timeline_.Finished(stage); }} {}

absl::StatusOr<std::vector<EntrySources>> Driver::ReadFiles() {
  if (flags_.inputs.empty() == flags_.entries.empty()) {
    return UsageError(Error("give either an input file, or --entry NAME=FILE for each entry"));
  }
  ASSIGN_OR_RETURN(options_.config, ReadConfig(flags_.config));
  RETURN_IF_ERROR(ParseSizes(flags_.sizes, options_));
  if (!flags_.tuning.empty()) {
    ASSIGN_OR_RETURN(Source file, ReadSource(flags_.tuning));
    ASSIGN_OR_RETURN(options_.tuning, ParseTuning(flags_.tuning, file.text));
    if (!SuitsTuning(options_)) {
      std::string fact =
          absl::StrFormat("it is for the CPU `%s`, and so has no effect", options_.tuning.cpu);
      Report(Diagnostic(WholeFile(flags_.tuning), "warning", fact).text());
    }
  }
  // The arguments are those of one entry.
  options_.examples = [this](const std::vector<NamedArray>& arguments) {
    return SizesInFiles(Supplied(options_),
                        flags_.entries.size() > 1 ? std::vector<std::string>() : arguments_,
                        arguments);
  };
  std::vector<EntrySources> entries(flags_.inputs.empty() ? 0 : 1);
  for (const std::string& path : flags_.inputs) {
    ASSIGN_OR_RETURN(entries[0].sources.emplace_back(), ReadSource(path));
  }
  for (const std::string& flag : flags_.entries) {
    auto [name, path] = SplitAtFirst(flag, "=");
    if (name.empty() || path.empty())
      return UsageError(
          Error("--entry takes a name and a file, as in `decode=decode.jax`, not `%s`", flag));
    ASSIGN_OR_RETURN(entries.emplace_back(EntrySources{name}).sources.emplace_back(),
                     ReadSource(path));
  }
  if (!flags_.bind.empty()) {
    ASSIGN_OR_RETURN(std::vector<StoredArray> arrays, ReadArrays(flags_.bind));
    options_.bound = {flags_.bind, std::move(arrays)};
  }
  if (!flags_.weights.empty()) {
    ASSIGN_OR_RETURN(options_.weights, ListArraysIn(flags_.weights));
    if (options_.weights.empty()) return ErrorAt(WholeFile(flags_.weights), "it holds no arrays");
  }
  if (!options_.ranges.empty()) sources_ = entries;
  return entries;
}

absl::Status Driver::Parse() {
  ASSIGN_OR_RETURN(std::vector<EntrySources> entries, ReadFiles());
  return ParseEntries(std::move(entries), options_).status();
}

absl::StatusOr<std::vector<ReadEntry>> Driver::Read() {
  ASSIGN_OR_RETURN(std::vector<EntrySources> entries, ReadFiles());
  absl::StatusOr<std::vector<ReadEntry>> read = ReadEntries(std::move(entries), options_);
  if (sources_.empty()) options_.bound.reset();  // Weights that a pass replaces can then be freed.
  return read;
}

absl::StatusOr<std::vector<PlacedGroup>> Driver::Place() {
  ASSIGN_OR_RETURN(std::vector<ReadEntry> entries, Read());
  return Place(std::move(entries));
}

absl::StatusOr<std::vector<PlacedGroup>> Driver::Place(std::vector<ReadEntry> entries) {
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, PlaceEntries(std::move(entries), options_));
  for (const PlacedGroup& entry : placed) {
    for (const std::string& warning : entry.plan.warnings) Report(warning);
  }
  return placed;
}

absl::StatusOr<size_t> Driver::Chosen() const {
  if (flags_.call.empty() && flags_.entries.size() <= 1) return 0;
  std::vector<std::string> names;
  for (const std::string& flag : flags_.entries) names.push_back(SplitAtFirst(flag, "=").first);
  if (auto found = std::ranges::find(names, flags_.call); found != names.end())
    return found - names.begin();
  return UsageError(Error("--call must name one of the entries")
                        .Hint("they are: %s", names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

absl::StatusOr<ModuleGroup> Driver::ReadChosen() {
  ASSIGN_OR_RETURN(size_t chosen, Chosen());
  ASSIGN_OR_RETURN(std::vector<ReadEntry> entries, Read());
  return std::move(entries[chosen].group);
}

absl::StatusOr<PlacedGroup> Driver::PlaceChosen() {
  ASSIGN_OR_RETURN(size_t chosen, Chosen());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> entries, Place());
  return std::move(entries[chosen]);
}

absl::StatusOr<ModuleGroup> Driver::Reference(const std::vector<ReadEntry>& entries) {
  ASSIGN_OR_RETURN(size_t chosen, Chosen());
  ModuleGroup group = entries[chosen].group;
  if (!entries[chosen].sizes.empty()) {
    ImportOptions fixed = {options_.config.device_kind, options_.sizes,
                           [&](const std::vector<NamedArray>& arguments) {
                             return SizesInFiles(Supplied(options_), arguments_, arguments);
                           }};
    for (const auto& [name, range] : options_.ranges) {
      if (arguments_.empty()) fixed.sizes[name] = range.max;
    }
    ASSIGN_OR_RETURN(group, ParseGroup(sources_[chosen].sources, options_.input_format, fixed));
    if (options_.bound) RETURN_IF_ERROR(BindNamedArguments(group, *options_.bound));
  }
  RETURN_IF_ERROR(BindWeights(group, options_.weights));
  return group;
}

}  // namespace xjitc
