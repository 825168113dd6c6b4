#include "frontend/read_group.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "frontend/diagnostics.h"
#include "llvm/ADT/ScopeExit.h"

namespace xjitc {
namespace {

// JAX gives many modules one name. Where files share a name, each module takes its file's stem.
void RenameNamesakes(std::vector<ModuleGroup>& files) {
  absl::flat_hash_map<std::string, int> uses;
  for (const ModuleGroup& file : files) {
    for (const Module& module : file.modules) ++uses[module.name];
  }
  auto is_shared = [&](const Module& module) { return uses[module.name] > 1; };
  for (ModuleGroup& file : files) {
    bool has_several = std::ranges::count_if(file.modules, is_shared) > 1;
    for (Module& module : file.modules) {
      if (!is_shared(module)) continue;
      std::string stem = std::filesystem::path(module.location.source->name).stem();
      module.name = has_several ? absl::StrCat(stem, ".", module.name) : stem;
    }
  }
}

absl::Status CheckNamesDiffer(const ModuleGroup& group) {
  absl::flat_hash_map<absl::string_view, const Module*> by_name;
  for (const Module& module : group.modules) {
    auto [first, is_new] = by_name.emplace(module.name, &module);
    if (is_new) continue;
    return ErrorAt(module.location, "the group has a second module named `%s`", module.name)
        .Note(first->second->location, "the first is here")
        .Hint("rename one of the modules, or of their files");
  }
  return absl::OkStatus();
}

}  // namespace

// Reads straight into the string that diagnostics will quote, so that a large file is held once.
absl::StatusOr<Source> ReadSource(const std::string& path) {
  bool is_stdin = path == "-";
  Source source{.name = is_stdin ? "stdin" : path};
  auto failure = [&] {
    return ErrorAt(WholeFile(source.name), "cannot read the file: %s", std::strerror(errno));
  };
  std::FILE* file = is_stdin ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) return failure();
  llvm::scope_exit close([&] {
    if (!is_stdin) std::fclose(file);
  });
  std::error_code has_no_size;
  if (size_t size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    source.text.reserve(size);
  }
  char block[1 << 16];
  while (size_t size = std::fread(block, 1, sizeof block, file)) source.text.append(block, size);
  if (std::ferror(file) != 0) return failure();
  return source;
}

absl::StatusOr<ModuleGroup> ParseGroup(std::vector<Source> sources, const std::string& format,
                                       ImportOptions options) {
  if (sources.empty()) return Error("no input file");
  if (sources.size() > 1) options.examples = nullptr;  // They would be those of the whole group.
  if (sources.size() > 1 && !options.ranges.empty()) {
    return Error("a program with ranged sizes must be one file")
        .Hint("--entry makes a program of each of several");
  }
  std::vector<ModuleGroup> files;
  for (Source& source : sources) {
    ASSIGN_OR_RETURN(files.emplace_back(), ParseInput(std::move(source), format, options));
    RETURN_IF_ERROR(CheckNamesDiffer(files.back()));
  }
  RenameNamesakes(files);
  ModuleGroup group{.name = files[0].name};
  for (ModuleGroup& file : files) {
    std::ranges::move(file.modules, std::back_inserter(group.modules));
  }
  RETURN_IF_ERROR(CheckNamesDiffer(group));
  return group;
}

}  // namespace xjitc
