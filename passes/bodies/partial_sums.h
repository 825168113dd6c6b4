// Takes a nest of sums apart, so that its terms can be added a few at a time and on many threads.
//
// Each sum gets an array with a number for each point of the parallel axes, called a part. Both
// nests below take those as further operands, in the order of the sums.

#pragma once

#include <optional>
#include <vector>

#include "ir/kernel/nest.h"

namespace xjitc {

// Whether it has reductions, and all are plain sums from zero.
bool CanSumInParts(const Nest& nest);

// One part of each sum, in whole cache lines.
std::vector<Shape> ShapesOfParts(const Nest& nest);

// Does the inner stores, and adds each sum to its part, which is also a further result after the
// `result_count` others. Sums that a `gate` shuts need not be computed.
Nest AddToParts(const Nest& nest, int result_count, std::optional<Gate> gate = {});

// Does the other stores, from `count` parts of each sum that lie one after another.
Nest TotalOfParts(const Nest& nest, int64_t count);

}  // namespace xjitc
