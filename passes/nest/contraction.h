// Sees a nest as a matrix product, whether it came from a `dot` or from a `convolution`.

#pragma once

#include <optional>

#include "ir/target.h"
#include "passes/nest/nest.h"

namespace xjitc {

// reduced[batch, row, column] = sum over the reduced axes of left[batch, row, ..] * right[batch,
// .., column]. The rest of the nest is the epilogue.
struct Contraction {
  NodeId reduced;  // The kReduced node that holds the sum.
  NodeId left;
  NodeId right;
  AxisSet batch = 0;
  AxisSet rows = 0;
  AxisSet columns = 0;  // Of the two sides, the one along which the stores lie closest together.
  // If the two sides are words that hold several factors each, the type of those: see
  // `group_terms.h`.
  std::optional<ElementType> left_factors;
  std::optional<ElementType> right_factors;
};

// For a normalized nest with one sum of products, whose factors each have an axis of their own.
std::optional<Contraction> MatchContraction(const Nest& nest);

// A `select` through one side of which lies the only way from the sums to the stores, as the mask
// of attention is. Where `condition` is not `passes`, the sum is not needed.
struct Gate {
  NodeId condition;
  bool passes = true;
};

// Finds one whose condition varies with both the row and the column.
std::optional<Gate> FindGate(const Nest& nest, const Contraction& contraction);

// Whether the left side holds bytes of the other sign than the CPU's dot instruction takes.
inline bool NeedsBias(const Contraction& contraction, const CpuTarget& target) {
  return contraction.left_factors ==
         (target.architecture == CpuTarget::Architecture::kX86 ? kS8 : kU8);
}

}  // namespace xjitc
