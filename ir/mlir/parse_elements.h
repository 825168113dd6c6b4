// Parses the numbers of an attribute, once the type that follows them is known.

#pragma once

#include "ir/hlo/text/scanner.h"
#include "ir/mlir/attribute.h"

namespace xjitc::mlir {

// `7`, `true`, `1.5e+00`, `(1.0, 2.0)`, or the bits of a float as `0x7FC00000`.
Literal ParseScalar(Scanner& in, ElementType type);

// What lies between the brackets of `dense<...>`: nested lists, one element, or hexadecimal bytes.
Attribute ParseDense(Scanner& in, const Attribute& type);

// `"0x0102"`
std::vector<std::byte> ParseHexadecimal(Scanner& in);

}  // namespace xjitc::mlir
