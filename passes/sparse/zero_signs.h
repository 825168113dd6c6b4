// Proves that an array holds no -0, so that adding +0 leaves it as it is.

#pragma once

#include <set>

#include "ir/hlo/module.h"

namespace xjitc {

// The elements of the region's state that are `assumed` count as proven.
bool LacksNegativeZero(const Module& module, const Computation& region, InstId id,
                       const std::set<int64_t>& assumed);

// Whether no trip of `body` brings a -0 into an `element` of the state that has none.
bool KeepsOutNegativeZero(const Module& module, const Computation& body, int64_t element);

}  // namespace xjitc
