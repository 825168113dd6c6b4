// Prepares a contraction of narrow factors for the instructions that multiply a 32-bit word of
// them by another and add up the products.

#pragma once

#include "passes/bodies/match_contraction.h"

namespace xjitc {

// The type that `factor` was widened from, or else its own.
ElementType FactorType(const Nest& nest, NodeId factor);

// Makes each point of the last reduced axis stand for as many terms as fill a word, and each side
// of `contraction` a word of them. `factors` are of one size and hold the values of their sides,
// and that axis must be a whole number of words long.
void GroupTerms(Nest& nest, Contraction& contraction, WordFactors factors);

}  // namespace xjitc
