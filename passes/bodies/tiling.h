// Finds into how many tiles kernels can be cut, so that tile t of one needs only tile t of another.
//
// An array has `rows` for a nest if cutting the nest into that many tiles (see `Tile`) has tile t
// touch nothing but the t-th of as many equal runs of the array. Any divisor then does as well.
//
// A nest is cut along its parallel axes. Where that cannot follow its neighbours, a nest of sums
// may be cut along its terms instead, as the gradient of a weight is along the batch. Each tile
// then adds to the sums, and whatever reads their totals comes late, after the last tile.

#pragma once

#include <set>

#include "ir/kernel/body.h"
#include "ir/kernel/tiles.h"

namespace xjitc {

struct Cuts {
  int64_t rows = 0;  // The number of equal tiles must divide it. Any number divides 0.
  // The points of each run of leading axes. Tiles are boxes only if their number is a multiple or a
  // divisor of each.
  std::set<int64_t> prefixes;

  void Restrict(int64_t other_rows);
  void Restrict(const Cuts& other);
  bool Allow(int64_t tiles) const;
  // How many rows in a row lie along one axis of every nest.
  int64_t RunLength() const;
  // Tiles of `height` rows, at most half a run, and then those that take what is left of each run.
  std::vector<Tiles> WithHeight(int64_t height) const;
};

struct KernelRows {
  Cuts cuts;          // What its axes allow.
  Dims operand_rows;  // By parameter number. They are 0 if no tile reads it.
  Dims result_rows;   // They are 0 for what is stored late.
  std::set<int64_t> late_operands;
};

struct LinkRows {
  KernelRows parallel;
  std::optional<KernelRows> summed;  // If it can be cut along its terms.
};

// `nest` as a chain cuts it: normalized, and with a contraction's batch axes first.
Nest ChainedNest(Nest nest);
// That of `kernel`, if it can be a link of a chain.
std::optional<Nest> NestOfLink(const Module& module, const Computation& kernel);

// `nest` is the one above.
LinkRows RowsOfLink(const Nest& nest, const std::vector<Shape>& results);

// An array that passes from one link to another.
struct Handover {
  int64_t writer = 0;
  int64_t result = 0;
  int64_t reader = 0;
  int64_t operand = 0;
};

struct ChainCuts {
  Cuts cuts;               // Its rows are 1 if the links cannot be cut together.
  std::vector<bool> sums;  // By link: whether it is cut along its terms.

  bool HasSums() const { return std::ranges::count(sums, true) > 0; }
};

ChainCuts CutLinks(const std::vector<const LinkRows*>& links,
                   const std::vector<Handover>& handovers);
ChainCuts CutsOfChain(const ChainBody& chain);

// The `fusion` or parameter whose bytes `id` is, looking through reshapes and tuple elements.
InstId SourceOf(const Computation& computation, InstId id);

// A parameter of a chain, or one result of a kernel in it.
using ChainArray = std::pair<InstId, int64_t>;
ChainArray ArrayOf(const Computation& chain, InstId id);

}  // namespace xjitc
