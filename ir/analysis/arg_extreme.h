// Recognizes the reducer of JAX's `argmax` and `argmin`.
//
// It takes a value and a position from each side. A NaN beats any number, and the lower position
// wins a tie. Between two NaNs it keeps the left one, so it only finds the first NaN if it meets
// the elements in order. A back end that knows it can break that tie by position, and reorder.

#pragma once

#include <optional>

#include "ir/hlo/module.h"

namespace xjitc {

// `kMaximum` or `kMinimum`, if `reducer` looks for the position of that.
std::optional<Opcode> MatchArgExtreme(const Computation& reducer);

}  // namespace xjitc
