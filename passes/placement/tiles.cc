// Converts between tilings and shardings, whose device lists run over copies fastest.

#include "passes/placement/tiles.h"

namespace xjitc {

Dims Tiling::TileOfEachPartition() const {
  Dims tiles(tile_count() * copies.size());
  for (const Dims& holders : copies) {
    for (size_t tile = 0; tile < holders.size(); ++tile) tiles[holders[tile]] = tile;
  }
  return tiles;
}

Dims Tiling::InnerCuts() const {
  Dims dimensions = Sequence(0, std::ssize(counts));
  std::erase_if(dimensions, [&](int64_t d) { return d == 0 || counts[d] == 1; });
  return dimensions;
}

bool Tiling::Divides(const Dims& dims) const {
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] % counts[i] != 0) return false;
  }
  return true;
}

Sharding Tiling::ToSharding() const {
  if (tile_count() == 1) return {};
  Sharding sharding{.kind = Sharding::Kind::kTiled, .tile_dims = counts};
  for (int64_t tile = 0; tile < tile_count(); ++tile) {
    for (const Dims& holders : copies) sharding.devices.push_back(holders[tile]);
  }
  if (copies.size() > 1) {
    sharding.tile_dims.push_back(std::ssize(copies));
    sharding.last_tile_dims = {Sharding::Kind::kReplicated};
  }
  return sharding;
}

Tiling Replicated(int64_t rank, int64_t partitions) {
  Tiling tiling{.counts = Dims(rank, 1)};
  for (int64_t partition = 0; partition < partitions; ++partition) {
    tiling.copies.push_back({partition});
  }
  return tiling;
}

std::optional<Tiling> TilingOf(const Sharding& sharding, int64_t rank, int64_t partitions) {
  if (sharding.kind != Sharding::Kind::kTiled) return Replicated(rank, partitions);
  if (std::ssize(sharding.tile_dims) != rank + std::ssize(sharding.last_tile_dims) ||
      Product(sharding.tile_dims) != partitions || !IsPermutation(sharding.devices, partitions)) {
    return std::nullopt;
  }
  Tiling tiling{.counts = Pick(sharding.tile_dims, Sequence(0, rank))};
  tiling.copies.resize(partitions / tiling.tile_count());
  for (int64_t i = 0; i < partitions; ++i) {
    tiling.copies[i % tiling.copies.size()].push_back(sharding.devices[i]);
  }
  return tiling;
}

}  // namespace xjitc
