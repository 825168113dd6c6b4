// Indices that step evenly along each dimension, as those of a signal's frames or a relative bias
// do, become one sum of iotas. A kernel then sees runs where it would gather, and no table is kept.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// For a gather or a scatter.
std::optional<Tensor> ComputeIndices(Tensor op);

// Whether `id` is such a sum, or a term of one.
bool IsComputedIndex(const Computation& computation, InstId id, int depth = 0);

}  // namespace xjitc
