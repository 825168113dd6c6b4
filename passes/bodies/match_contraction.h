// Sees a nest as a matrix product, whether it came from a `dot` or from a `convolution`.

#pragma once

#include <optional>

#include "ir/kernel/contraction.h"
#include "ir/target/target.h"

namespace xjitc {

// For a normalized nest with one sum of products. The left side is the first factor.
std::optional<Contraction> MatchSumOfProducts(const Nest& nest);
// The same, if the factors each have an axis of their own.
std::optional<Contraction> MatchContraction(const Nest& nest);

// Whether the left side holds bytes of the other sign than the CPU's dot instruction takes.
inline bool NeedsBias(const Contraction& contraction, const CpuTarget& target) {
  return contraction.words &&
         contraction.words->left == (target.architecture == Architecture::kX86 ? kS8 : kU8);
}

}  // namespace xjitc
