// A GPU's products are quickest on factors that it can copy as they lie, 16 bytes at a time.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Where `dot` takes a transposition of a batch of products, as it does of attention's heads, those
// store their results in that order.
std::optional<Tensor> TransposeInProducer(Tensor dot);

// Adds input features of zero to a convolution of 16 bits, until they fill whole copies.
std::optional<Tensor> PadFeatures(Tensor convolution);

}  // namespace xjitc
