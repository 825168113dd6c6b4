// `ptxas`, the one part of the CUDA toolkit that xjitc needs.

#pragma once

#include <string>

#include "ir/support/error.h"

namespace xjitc::gpu {

class Assembler {
 public:
  // In `CUDA_HOME` or `CUDA_PATH` if one is set, and else on the `PATH` or in /usr/local/cuda.
  static absl::StatusOr<Assembler> Find();

  const std::string& path() const { return path_; }

  // Gives a cubin. Any thread may call it.
  absl::StatusOr<std::string> Assemble(const std::string& ptx, const std::string& chip) const;

 private:
  explicit Assembler(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace xjitc::gpu
