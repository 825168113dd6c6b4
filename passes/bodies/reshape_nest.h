// Changes the axes of a nest without changing what it computes.

#pragma once

#include <optional>
#include <vector>

#include "ir/kernel/nest.h"
#include "ir/kernel/tiles.h"

namespace xjitc {

// A nest over `axes`, each of whose points does the work of the points `copies` of the old one.
Nest Reindex(const Nest& nest, std::vector<Axis> axes, const std::vector<Index>& copies);

// Splits axes until no division can be avoided that way, and merges those that move together.
Nest Normalize(Nest nest);

// Puts the reduced axes in the order `terms`.
Nest ReorderTerms(const Nest& nest, const std::vector<int>& terms);

// Writes the parallel `axis` out in full. What does not depend on it is still computed once.
Nest Unroll(const Nest& nest, int axis);

// The same for each run of `count` points, which divides its extent.
Nest UnrollRuns(const Nest& nest, int axis, int64_t count);
// The same for any extent, with a second piece for what is left over.
std::vector<Nest> UnrollRunsAndRest(const Nest& nest, int axis, int64_t count);

// Nests that do the work of a scatter in turn. The first takes its updates from `ways` runs of axis
// 0 by turns, and any other does what is left over.
std::vector<Nest> InterleaveUpdates(const Nest& nest, int64_t ways);

// Takes the points of the axes of one `kind`, in row-major order, as the rows of `tiles`. Whole
// boxes must make those. The result does one tile, whose number is its axis 0, of kind kGiven.
Nest Tile(const Nest& nest, const Tiles& tiles, Axis::Kind kind = Axis::Kind::kParallel);
// Into how many parts each of the first such axes is cut, to make `count` equal boxes.
Dims TileGrid(const Nest& nest, int64_t count, Axis::Kind kind = Axis::Kind::kParallel);

// Nests that together do the work of `nest`, made ready for a back end: normalized, with the parts
// of a concatenation and the borders of a padded array cut apart so that their conditions fold
// away, and with very short axes unrolled where that shares work.
std::vector<Nest> SplitIntoPieces(const Nest& nest);

// The same, but cut before it is normalized. That suits a concatenation whose parts divide its axis
// in different ways. Gives nothing if there is no such cut to make.
std::vector<Nest> SplitIntoParts(const Nest& nest);

// Whether it tests where a point lies.
bool HasConditions(const Nest& nest);

// The longest axis that `SplitIntoPieces` unrolls for the sake of work that does not depend on it.
inline constexpr int64_t kMaxSharingAxis = 4;

}  // namespace xjitc
