// A golden test: one input file, whose comments say what to run on it and what that prints.
//
//   // RUN: xjitc opt --passes=simplify %s
//   ENTRY main { ... }
//   // OUT: HloModule ...
//
// Each `RUN` line is a Bash command. It runs in the file's folder, with `%s` for the file's name
// and
// `%t` for an empty scratch folder that the file's commands share. The `OUT` lines hold all that
// the commands print, errors included. In a file named `error_*` each command must exit with status
// 1, and in any other with 0.

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace xjitc {

class GoldenFile {
 public:
  // Nothing, unless `path` is an `.hlo` or `.txtpb` file with a `RUN` line.
  static std::optional<GoldenFile> Read(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const std::string& expected() const { return expected_; }

  // What the commands print, without blanks at the ends of lines.
  absl::StatusOr<std::string> Run() const;
  // Rewrites the file, with `output` as its `OUT` lines.
  void Update(const std::string& output) const;

 private:
  std::filesystem::path path_;
  std::string out_marker_;
  std::string input_;  // All but the `OUT` lines.
  std::vector<std::string> commands_;
  std::string expected_;
};

}  // namespace xjitc
