// Shows arrays to people.

#pragma once

#include <string>

#include "ir/hlo/literal.h"

namespace xjitc {

// The element at a row-major `index`, with enough digits to tell it from its neighbours.
std::string ElementText(const Literal& array, int64_t index);

// "f32[2,2] {1, 2, 3, 4}". A long array shows only its first and last elements.
std::string Summarize(const Literal& array);

// A complex array as its parts, in a new last dimension of 2. Any other array as it is.
Literal RealParts(const Literal& array);

}  // namespace xjitc
