// Reads the meshes and shardings that Shardy writes into frontend attributes, in MLIR's syntax:
//
//   xla.sdy.meshes        {mesh = #sdy.mesh<["data"=2, "model"=2]>}
//   xla.sdy.manual_axes   #sdy<manual_axes{"data"}>
//   xla.sdy.in_shardings  #sdy.sharding_per_value<[<@mesh, [{"data", ?}, {}]>]>

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "passes/placement/tiles.h"

namespace xjitc {

// Partitions laid out on a grid with named axes.
struct Mesh {
  std::vector<std::string> axes;
  Dims sizes;
  Dims partitions;  // Row-major over `sizes`.
};
using Meshes = std::map<std::string, Mesh>;

// Both give nothing for text that they cannot read.
std::optional<Meshes> ParseMeshes(const std::string& text);
// How each value is cut along the manual axes. The other axes are left to a partitioner, which may
// as well not cut.
std::optional<std::vector<Tiling>> ParseTilings(const std::string& shardings,
                                                const std::string& manual_axes,
                                                const Meshes& meshes);

}  // namespace xjitc
