// The choices that a kernel's `backend_config` records, as JSON under the key "xjitc".

#pragma once

#include <string>
#include <vector>

#include "ir/instruction.h"

namespace xjitc {

// What is zero or empty is left to the compiler.
struct KernelConfig {
  std::vector<int> lanes;  // Of loops: for each piece, how many elements a trip takes.
  int tile_rows = 0;       // Of a contraction: the rows of sums that stay in registers,
  int tile_vectors = 0;    // and the registers in each.
  bool winograd = false;   // Of a convolution, in place of those two.
  int64_t tiles = 0;       // Of a chain: how many parts it is run in.

  std::string ToString() const;
};

// Checks all that can be checked without looking at the kernel.
absl::StatusOr<KernelConfig> ReadKernelConfig(const Instruction& fusion);

}  // namespace xjitc
