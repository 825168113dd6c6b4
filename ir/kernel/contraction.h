// A nest seen as a matrix product.

#pragma once

#include <optional>

#include "ir/kernel/nest.h"

namespace xjitc {

// The types of the factors, where each side of a product is a word that holds several: see
// `passes/bodies/group_terms.h`.
struct WordFactors {
  ElementType left;
  ElementType right;
};

// reduced[batch, row, column] = sum over the reduced axes of left[batch, row, ..] * right[batch,
// .., column]. The rest of the nest is the epilogue.
struct Contraction {
  NodeId reduced;  // The kReduced node that holds the sum.
  NodeId left;
  NodeId right;
  AxisSet batch = 0;
  AxisSet rows = 0;
  AxisSet columns = 0;  // Of the two sides, the one along which the stores lie closest together.
  std::optional<WordFactors> words;
  bool has_short_pairs() const { return words && words->left == kS16; }
};

}  // namespace xjitc
