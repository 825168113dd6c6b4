// Scatters and `dynamic-update-slice`s whose windows have dynamic sizes, or must fit within dynamic
// sizes. The padding of a window would overwrite live elements, so each dynamic dimension of it
// becomes a dimension of indices, of which those past the size point outside the array.

#pragma once

#include <span>

#include "ir/definitions/padded_arrays.h"

namespace xjitc {

// Whether dimension `d` of `update` is static, or sure to be as long as dimension `e` of `array`.
bool PaddingStaysOutside(const Padded& update, int64_t d, const Padded& array, int64_t e);

// Each gives the static result of an op whose operands are `inputs`.
Tensor ScatterPadded(const Instruction& scatter, std::span<const Padded> inputs);
Tensor UpdateSlicePadded(std::span<const Padded> inputs);

}  // namespace xjitc
