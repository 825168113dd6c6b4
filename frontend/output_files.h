// Writes files so that a failure or a kill never damages the earlier ones of the same names.

#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/error.h"
#include "llvm/Support/raw_ostream.h"

namespace xjitc {

// Files that appear together or not at all. Each is written beside its place, under another name.
class OutputFiles {
 public:
  OutputFiles() = default;
  // Removes what was not committed.
  ~OutputFiles();
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;

  // Whether a file of this name is one that was never committed.
  static bool IsTemporary(const std::string& name) {
    return name.starts_with(".xjitc-") && name.ends_with(".tmp");
  }

  // With its parents. Those that it makes are removed again unless the files are committed.
  absl::Status MakeFolder(const std::string& path);
  absl::Status Add(const std::string& path, absl::string_view content);
  absl::Status Add(const std::string& path, absl::FunctionRef<void(llvm::raw_ostream&)> write);
  // The name under which another program should write what will become `path`.
  absl::StatusOr<std::string> Reserve(const std::string& path);
  // Where the file that was added last lies until `Commit`.
  const std::string& last_temporary() const { return pending_.back().temporary; }
  // Renames each file to its place.
  absl::Status Commit();

 private:
  struct Pending {
    std::string temporary;
    std::string path;
  };

  std::vector<Pending> pending_;
  std::vector<std::string> new_folders_;  // Children first.
};

absl::Status WriteFile(const std::string& path, absl::string_view content);

// "PATH: error: cannot write it: REASON".
absl::Status WriteError(const std::string& path, const std::string& reason);

}  // namespace xjitc
