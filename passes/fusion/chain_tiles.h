// What kernels ask of the tiles of a chain, and the tiles that suit them all.

#pragma once

#include <optional>

#include "ir/kernel/choices.h"
#include "ir/target/target.h"
#include "passes/bodies/tiling.h"

namespace xjitc {

// Smaller arrays stay in cache anyway.
inline constexpr int64_t kMinChainedBytes = 64 << 10;

struct Demands {
  Cuts cuts;               // Beyond those that make the chain right.
  int64_t most_tiles = 1;  // With more, a kernel would run slower.
  int64_t cut_bytes = 0;   // The most that one of them needs kept of arrays that are cut.
  int64_t sum_bytes = 0;   // Of the sums to which each tile adds.
  int link_count = 0;      // Whose demands were added.
  bool contracts = false;
  bool has_limits = false;

  void Add(const Demands& other);
};

struct LinkFacts {
  LinkRows rows;
  // For each way to cut it.
  Demands parallel;
  Demands summed;
  // Its result has too few tiles to share among threads, each of which would read a whole factor.
  bool should_sum_alone = false;
};

// Nothing, unless `kernel` can be a link.
std::optional<LinkFacts> AnalyzeLink(const Module& module, const Computation& kernel,
                                     const Target& target);

// Nothing, if a chain would not pay.
std::optional<KernelChoices> ChooseTiles(const Demands& demands, const Target& target);

}  // namespace xjitc
