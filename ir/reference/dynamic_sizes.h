// Bounded dynamic dimensions. The interpreter holds only an array's live elements, so a literal may
// be smaller than its instruction's shape, and ops need not know about padding.

#pragma once

#include <vector>

#include "ir/hlo/module.h"

namespace xjitc::interpreter {

// The shape that `instruction` has for these operands. Operands that must agree in a size with a
// dynamic one are cut down to it.
absl::StatusOr<Shape> LiveShape(const Module& module, const Instruction& instruction,
                                const std::vector<Shape>& bounds, std::vector<Literal>& operands);

// `array` cut down, or filled up with zeros, to `dims`.
Literal Resized(const Literal& array, const Dims& dims);

}  // namespace xjitc::interpreter
