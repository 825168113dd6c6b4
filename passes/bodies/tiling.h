// Finds into how many tiles kernels can be cut, so that tile t of one needs only tile t of another.
//
// An array has `rows` for a nest if cutting the nest into that many tiles (see `Tile`) has tile t
// touch nothing but the t-th of as many equal runs of the array. Any divisor then does as well.

#pragma once

#include <set>

#include "ir/kernel/body.h"

namespace xjitc {

struct Cuts {
  int64_t rows = 0;  // The number of tiles must divide it. Any number divides 0.
  // The points of each run of leading axes. Tiles are boxes only if their number is a multiple or a
  // divisor of each.
  std::set<int64_t> prefixes;

  void Restrict(int64_t other_rows);
  void Restrict(const Cuts& other);
  bool Allow(int64_t tiles) const;
};

struct KernelRows {
  Cuts cuts;                // What its axes allow.
  Dims operand_rows;        // By parameter number.
  int64_t result_rows = 0;  // Of all its results at once.
};

// `nest` as a chain cuts it: normalized, and with a contraction's batch axes first.
Nest ChainedNest(Nest nest);
// That of `kernel`, if it can be a link of a chain.
std::optional<Nest> NestOfLink(const Module& module, const Computation& kernel);

// `nest` is the one above.
KernelRows RowsOfKernel(const Nest& nest, const std::vector<Shape>& results);

// Its rows are 1 if one of the links cannot be cut.
Cuts CutsOfChain(const ChainBody& chain);

// The `fusion` or parameter whose bytes `id` is, looking through reshapes and tuple elements.
InstId SourceOf(const Computation& computation, InstId id);

// A parameter of a chain, or one result of a kernel in it.
using ChainArray = std::pair<InstId, int64_t>;
ChainArray ArrayOf(const Computation& chain, InstId id);

}  // namespace xjitc
