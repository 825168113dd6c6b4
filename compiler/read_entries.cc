#include "compiler/read_entries.h"

#include <algorithm>

#include "frontend/diagnostics.h"
#include "frontend/match_arrays.h"
#include "frontend/read_group.h"
#include "ir/analysis/verifier.h"
#include "ir/hlo/signature.h"
#include "passes/input/bind_arguments.h"
#include "passes/input/supply_arguments.h"
#include "passes/input/use_tf32.h"

namespace xjitc {
namespace {

absl::Status CheckSizeIsUsed(const std::vector<ReadEntry>& entries, const std::string& name) {
  auto has_it = [&](const Module& module) {
    return module.frontend_attributes.contains(kSizeAttribute + name);
  };
  for (const ReadEntry& entry : entries) {
    if (std::ranges::any_of(entry.group.modules, has_it)) return absl::OkStatus();
  }
  return Error("the program has no symbolic size `%s`", name);
}

// An array that no entry takes is left to the first, whose error lists both sides.
absl::Status BindEntries(std::vector<ReadEntry>& entries, const ArrayFile& file) {
  ArrayFile for_first = file;
  auto is_of_first = NamesAny(SignatureOf(entries[0].group).arguments);
  for (ReadEntry& entry : entries | std::views::drop(1)) {
    auto is_own = NamesAny(SignatureOf(entry.group).arguments);
    std::erase_if(for_first.arrays, [&](const StoredArray& array) {
      return is_own(array.name) && !is_of_first(array.name);
    });
    RETURN_IF_ERROR(BindNamedArguments(entry.group, file));
  }
  return BindArguments(entries[0].group, for_first);
}

}  // namespace

absl::StatusOr<std::vector<ReadEntry>> ParseEntries(std::vector<EntrySources> entries,
                                                    const CompileOptions& options) {
  if (entries.empty()) return Error("no input file");
  std::vector<ReadEntry> parsed;
  for (auto& [name, sources] : entries) {
    if (std::ranges::count(parsed, name, &ReadEntry::name) > 0)
      return Error("two entries are called `%s`", name);
    ReadEntry& entry = parsed.emplace_back(ReadEntry{name});
    ImportOptions import = {options.config.device_kind, options.sizes, options.examples,
                            options.ranges, &entry.sizes};
    ASSIGN_OR_RETURN(entry.group,
                     ParseGroup(std::move(sources), options.input_format, std::move(import)));
  }
  for (const auto& [name, size] : options.sizes) RETURN_IF_ERROR(CheckSizeIsUsed(parsed, name));
  for (const auto& [name, range] : options.ranges) RETURN_IF_ERROR(CheckSizeIsUsed(parsed, name));
  return parsed;
}

absl::StatusOr<std::vector<ReadEntry>> ReadEntries(std::vector<EntrySources> entries,
                                                   const CompileOptions& options) {
  ASSIGN_OR_RETURN(std::vector<ReadEntry> read, ParseEntries(std::move(entries), options));
  for (const ReadEntry& entry : read) RETURN_IF_ERROR(VerifySizesAreKnown(entry.group));
  if (options.bound) RETURN_IF_ERROR(BindEntries(read, *options.bound));
  for (ReadEntry& entry : read) {
    if (options.config.tf32 && options.config.device_kind == DeviceKind::kGpu)
      std::ranges::for_each(entry.group.modules, UseTf32);
  }
  options.finished("read");
  return read;
}

absl::StatusOr<std::vector<PlacedGroup>> PlaceEntries(std::vector<ReadEntry> entries,
                                                      const CompileOptions& options) {
  std::vector<PlacedGroup> all;
  for (auto& [name, group, sizes] : entries) {
    ASSIGN_OR_RETURN(all.emplace_back(), PlaceGroup(std::move(group), options.config));
    all.back().entry = name;
    RETURN_IF_ERROR(SupplyArguments(all.back().plan, options.weights, std::move(sizes)));
  }
  options.finished("place");
  auto has_weights = [](const PlacedGroup& placed) { return !placed.plan.weight_keys.empty(); };
  if (options.weights.empty() || std::ranges::any_of(all, has_weights)) return all;
  return ErrorAt(WholeFile(options.weights[0].file),
                 "none of its arrays, such as %s, names an argument", options.weights[0].ToString())
      .Hint("the arguments are: %s", ListArrays(all[0].plan.arguments));
}

absl::Status BindWeights(ModuleGroup& group, const std::vector<ListedArray>& weights) {
  if (weights.empty()) return absl::OkStatus();
  std::vector<NamedArray> arguments = SignatureOf(group).arguments;
  ASSIGN_OR_RETURN(std::vector<std::optional<size_t>> matches, MatchListed(weights, arguments));
  ArrayFile file = {weights[0].file};
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!matches[i]) continue;
    ASSIGN_OR_RETURN(ListedArray::Elements elements,
                     weights[*matches[i]].ReadAs(arguments[i].shape));
    file.arrays.push_back(
        {absl::StrCat("arr_", i),
         Literal(arguments[i].shape, {elements.bytes.begin(), elements.bytes.end()})});
  }
  return BindArguments(group, file);
}

}  // namespace xjitc
