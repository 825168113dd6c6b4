// Recognizes the outputs of a `scan`: arrays in the state of which each trip writes another row.

#pragma once

#include <optional>

#include "ir/analysis/trip_count.h"

namespace xjitc {

struct StackedOutput {
  InstId row;            // Of the body. Its first dimension has size 1.
  bool reverse = false;  // The first trip writes the last row.
};

// If the trips of `body` together replace all of an `element` of the state.
std::optional<StackedOutput> MatchStackedOutput(const Computation& body, const Induction& counter,
                                                int64_t element);

}  // namespace xjitc
