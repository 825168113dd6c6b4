// Turns the options of dots and convolutions into ops on their factors.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

bool HasEncodedFactors(const Instruction& instruction);
// The same product of dense, scaled factors.
absl::StatusOr<Tensor> DecodeFactors(Tensor op);

bool NamesAlgorithm(const Instruction& instruction);
// The same product, with its factors rounded as the algorithm says. The sum is at least as precise
// as the algorithm's.
Tensor ApplyAlgorithm(Tensor op);

}  // namespace xjitc
