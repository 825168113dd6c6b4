// Guesses how a computed address moves, so that a CPU can test for a run before it gathers.
//
// `(i + shift) % n`, `clip(i + 1)` and `start + i` have no stride that could be proven, but nearly
// all their neighbouring lanes are neighbours in memory.

#pragma once

#include <optional>

#include "ir/kernel/nest.h"

namespace xjitc {

// -1, 0 or 1, if `index` moves by that much at most steps along `axis`.
std::optional<int64_t> LikelyStride(const Nest& nest, const IndexExpr& index, int axis);

// The division in `index`, if that moves by one along `axis` wherever the quotient stays the same,
// as the index of a roll does. The first lane alone then tells whether a vector is a run.
const IndexExpr::Atom* OnlyWrap(const Nest& nest, const IndexExpr& index, int axis);

}  // namespace xjitc
