// The folder of compiled programs.
//
// An entry is one file that appears whole, by a rename, and carries a checksum. So parallel builds
// need no lock, a kill leaves at most a temporary file, and a damaged entry is a miss. The cache is
// only ever a shortcut: a folder that cannot be written is no error.

#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "codegen/artifact/artifact.h"
#include "ir/support/error.h"

namespace xjitc {

class CacheStore {
 public:
  struct Usage {
    int64_t entry_count = 0;
    int64_t size_bytes = 0;
  };

  // The one that the environment names.
  CacheStore();

  const std::filesystem::path& folder() const { return folder_; }
  int64_t max_bytes() const { return max_bytes_; }

  bool Contains(const std::string& key) const;
  std::optional<Artifact> Find(const std::string& key) const;
  void Add(const std::string& key, const Artifact& artifact) const;

  Usage Measure() const;
  // Removes the entries that were used longest ago. Files that are not the cache's own stay.
  absl::Status ShrinkTo(int64_t size_bytes) const;

 private:
  std::filesystem::path PathOf(const std::string& key) const;

  std::filesystem::path folder_;  // Empty if the user has no home.
  int64_t max_bytes_ = int64_t{1} << 30;
};

}  // namespace xjitc
