// How optimized HLO writes a kernel down: as a fusion whose `backend_config` is JSON, with the
// choices that lead to its schedule under the key "xjitc". Nothing else reads that string.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/instruction.h"

namespace xjitc {

// What is zero or empty is left to the compiler.
struct KernelChoices {
  std::vector<int> lanes;  // Of loops: for each piece, how many elements a trip takes.
  int tile_rows = 0;       // Of a contraction: the rows of sums that stay in registers,
  int tile_vectors = 0;    // and the registers in each.
  bool winograd = false;   // Of a convolution, in place of those two.
  bool panels = false;     // Of a product with packed weights, likewise.
  int64_t tiles = 0;       // Of a chain: how many equal parts it is run in,
  int64_t height = 0;      // or else how many rows they take, but for the last.

  std::string ToString() const;  // As a `backend_config`.
  auto operator<=>(const KernelChoices&) const = default;
};

// The `backend_config` of a kernel for which nothing has been chosen yet.
inline constexpr char kNoChoices[] = R"({"xjitc":{}})";

// Whether it is a fusion that xjitc made, or one that claims to be.
bool IsKernel(const Instruction& instruction);
bool IsKernelWithoutChoices(const Instruction& instruction);

// Checks all that can be checked without looking at the kernel.
absl::StatusOr<KernelChoices> ReadChoices(const Instruction& fusion);

}  // namespace xjitc
