// Finds a matrix that is multiplied by one vector along its rows and by another along its columns,
// as the data of a regression is on the way forward and back.
//
// Either product alone would gain a little from a layout of its own. They gain more from leaving
// the matrix as it is, since a chain can then do both in one pass over it.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// Whether a matrix of that size gains from such a pass.
bool PaysToReadOnce(int64_t size_bytes, int64_t row_bytes);

// Never, for a matrix that would not gain.
bool IsReadBothWays(const Computation& computation, InstId matrix);

}  // namespace xjitc
