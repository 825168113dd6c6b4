// Hashes all that decides a compiled program's bytes.

#pragma once

#include <string>

#include "llvm/Support/BLAKE3.h"
#include "passes/common/pass.h"
#include "passes/placement/place_group.h"

namespace xjitc {

class CacheKeyBuilder {
 public:
  // Starts from the build of the compiler that is running.
  CacheKeyBuilder();

  void Add(const std::string& text);
  void Add(const PlacedGroup& placed);
  void Add(const PassOptions& options);
  std::string Finish();

 private:
  void Add(const RangedSizes& sizes);

  llvm::BLAKE3 hash_;
};

}  // namespace xjitc
