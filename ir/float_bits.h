// Converts between doubles and the bits of any floating-point type.

#pragma once

#include <cstdint>

#include "ir/element_type.h"

namespace xjitc {

// Exact.
double FloatFromBits(ElementType type, uint64_t bits);
// Rounds to nearest even. What is too large becomes infinity; in a type without one it becomes NaN,
// and in a type without either the largest value.
uint64_t FloatToBits(ElementType type, double value);

}  // namespace xjitc
