// Which piece of an array each partition holds under a sharding.

#pragma once

#include <optional>
#include <vector>

#include "ir/hlo/sharding.h"

namespace xjitc {

// The frontend attribute of a module whose arrays are global rather than stacked. Each instance
// takes and gives the piece that the sharding of a parameter, or of the root, assigns to it.
inline constexpr char kGlobalArraysAttribute[] = "xjitc.global_arrays";

// An array cut into equal tiles, of which there may be several copies.
struct Tiling {
  Dims counts;  // Tiles along each dimension.
  // For each copy of the array, the partition that holds each tile, in row-major order.
  std::vector<Dims> copies;

  int64_t tile_count() const { return Product(counts); }
  // The row-major number of the tile that each partition holds.
  Dims TileOfEachPartition() const;
  // Whether every tile is one run of bytes.
  bool IsContiguous() const { return counts.empty() || counts[0] == tile_count(); }
  // The dimensions after the first that are cut. With one, a tile is evenly spaced runs of bytes.
  Dims InnerCuts() const;
  // Whether an array of these dimensions has whole tiles.
  bool Divides(const Dims& dims) const;
  Sharding ToSharding() const;
  bool operator==(const Tiling&) const = default;
};

// Each partition holds the whole array.
Tiling Replicated(int64_t rank, int64_t partitions);

// Any sharding that is not tiled replicates. Gives nothing if the tiles do not fit the rank, or do
// not name each partition once.
std::optional<Tiling> TilingOf(const Sharding& sharding, int64_t rank, int64_t partitions);

}  // namespace xjitc
