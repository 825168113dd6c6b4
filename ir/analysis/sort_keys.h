// Recognizes the comparators that order by keys, so that a back end can sort integers in place of
// calling the comparator.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// A value computed from the operands' elements at one position, and ordered as TOTALORDER does.
struct SortKey {
  // The comparator's instruction that gives the key of its first element. It depends only on the
  // even parameters.
  InstId value;
  bool descending = false;
};

// The keys, most significant first, if `comparator` is true exactly when its first element has the
// lexicographically earlier keys.
std::optional<std::vector<SortKey>> MatchSortKeys(const Computation& comparator);

}  // namespace xjitc
