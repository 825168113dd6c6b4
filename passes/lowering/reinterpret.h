// Reads the bits of an array as another type, with `bitcast-convert`s that keep the width.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

// Whether both hold the same bits, in elements of which one is a whole number of the other.
bool CanReinterpret(const Shape& from, const Shape& to);

// Both arrays are row-major. Of the narrow elements that make a wide one, the first is the lowest.
Tensor Reinterpret(Tensor x, ElementType type, const Dims& dims);

}  // namespace xjitc
