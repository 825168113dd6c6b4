// The table of machines: what each family of CPUs and GPUs has, and what its work costs.
//
// Passes take these numbers from here alone, and `passes/common/cost_model.h` turns them into time.

#pragma once

#include <cstdint>
#include <span>

#include "absl/strings/string_view.h"

namespace xjitc {

inline constexpr int kCacheLineBytes = 64;
inline constexpr int64_t kPageBytes = 4096;

enum class Architecture : uint8_t { kX86, kAArch64, kNvidia };

struct Machine {
  absl::string_view family;
  Architecture architecture = Architecture::kX86;
  // What a chip needs to belong to the family: LLVM's features of a CPU, or a GPU's `sm_` number.
  absl::string_view needed_features;
  int first_sm = 0;

  int vector_bytes = 0;  // Of a register. On a GPU, of a thread's widest access.
  int vector_registers = 0;
  int64_t l1_bytes = 0;  // Of one core. On a GPU, the shared memory that suits a block.
  int64_t l2_bytes = 0;  // Of one core of a CPU.
  // A sum is cut for up to so many threads. Results never depend on how many there really are.
  int64_t most_threads = 0;

  // Of one core, or of one thread block.
  double instructions_per_cycle = 0;
  double bytes_per_cycle = 0;
  // The least work that repays a task of its own on a CPU, or a launch on a GPU.
  double launch_cycles = 0;
  int launches_per_wait = 0;  // What it costs the host to read a value from the device.

  // Fusion takes a smaller array to stay in cache from one kernel to the next.
  int64_t cached_bytes = 0;
  int least_lanes = 0;  // Fewer elements cost as much as so many.

  // Of a CPU's products. An unpacked right side is read so many rows at a time, while the next as
  // many are fetched; at 0, the CPU's own prefetcher follows a few long rows instead.
  int64_t fetched_rows = 0;
  double cycles_to_start_row = 0;
  // A tile takes so many terms at a time from a transposed left side. Each has a line of its own,
  // which should stay in the cache for the next tile.
  int64_t strided_terms = 0;

  bool multiplies_bf16_and_s8 = false;  // On tensor cores, which take f16 on any GPU.
  int64_t most_shared_bytes = 0;        // That every GPU of the family grants one block.
};

// Within an architecture the most capable comes first, and the last suits any chip.
std::span<const Machine> Machines();

}  // namespace xjitc
