// Writes files so that a failure or a kill never damages the earlier ones of the same names.

#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/support/error.h"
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
  // Has `Commit` start by removing the file that is at `path` now.
  void Retire(const std::string& path) { retired_.push_back(path); }
  // Has `Commit` end with a file that was added, so that it never appears without the others.
  void CommitLast(const std::string& path) { last_ = path; }
  // Of all the files that `Commit` will replace or remove.
  std::vector<std::string> Paths() const;
  // Renames each file to its place.
  absl::Status Commit();

 private:
  struct Pending {
    std::string temporary;
    std::string path;
    std::string place;  // Where `path` leads, if it is a link.
  };

  std::vector<Pending> pending_;
  std::vector<std::string> retired_;
  std::string last_;
  std::vector<std::string> new_folders_;  // Children first.
};

// Fails if one of `outputs` is also one of `inputs`, or another output, under any name. An empty
// path is none, and the input "-" is standard input.
absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& inputs);

absl::Status WriteFile(const std::string& path, absl::string_view content);

// "PATH: error: cannot write it: REASON".
absl::Status WriteError(const std::string& path, const std::string& reason);

}  // namespace xjitc
