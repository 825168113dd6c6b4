// Recognizes the outputs of a `scan`: arrays in the state of which each trip writes another row.

#pragma once

#include <optional>

#include "ir/analysis/trip_count.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

struct StackedOutput {
  InstId row;            // Of the body. Its first dimension has size 1.
  bool reverse = false;  // The first trip writes the last row.

  // What the loop would leave in an array of `dims`, from the rows in the order of the trips.
  Tensor FromRows(Tensor rows, const Dims& dims) const;

  auto operator<=>(const StackedOutput&) const = default;
};

// If the trips of `body` together replace all of an `element` of the state.
std::optional<StackedOutput> MatchStackedOutput(const Computation& body, const Induction& counter,
                                                int64_t element);

// Whether `loop` does nothing with such an `element` but write a row of it and hand it on.
bool IsOnlyWritten(Tensor loop, int64_t element);

}  // namespace xjitc
