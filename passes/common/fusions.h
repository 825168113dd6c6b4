// The fusions that hold all of a module's arithmetic once it is optimized.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/hlo/module.h"
#include "ir/hlo/queries.h"
#include "ir/kernel/choices.h"

namespace xjitc {

enum class KernelKind : uint8_t {
  kNest,  // Maps, reductions, contractions and updates: see `bodies/make_nest.h`.
  kSort,  // The root is that op, and its operands are parameters. So for the next two.
  kTopK,
  kScan,   // A cumulative `reduce-window`.
  kFft,    // See `lowering/fft/fft_kernel.h`.
  kChain,  // Kernels of the first kind, run a tile at a time: see `fusion/chain_kernels.h`.
};

KernelKind KindOfKernel(const Computation& kernel);
// Sorts a module's kernels into classes of equal ones, so that each class is analysed once.
class KernelClasses {
 public:
  explicit KernelClasses(const Module& module) : module_(module) {}

  // The first computation seen that equals the one that `fusion` calls.
  ComputationId Representative(const Instruction& fusion);

 private:
  const Module& module_;
  absl::flat_hash_map<size_t, std::vector<ComputationId>> by_hash_;
  absl::flat_hash_map<int64_t, ComputationId> representatives_;  // By index.
};

// The entry and the computations of its loops and branches, callees first.
std::vector<ComputationId> ControlComputations(const Module& module);

}  // namespace xjitc
